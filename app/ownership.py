"""Keeps a command that root runs from locking the service out of its own folder."""

import os
from contextlib import suppress
from pathlib import Path


def give_to_folder_owner(path: Path) -> None:
    """Call on a file that was just created. SQLite does the like for its own -wal and -shm files."""
    if os.geteuid() == 0:
        folder = path.parent.stat()
        # Root may be denied this, on a network disk or in a container.
        with suppress(PermissionError):
            os.lchown(path, folder.st_uid, folder.st_gid)


def create_private_folder(path: Path) -> None:
    for folder in reversed([one for one in (path, *path.parents) if not one.exists()]):
        folder.mkdir(mode=0o700 if folder == path else 0o777, exist_ok=True)
        give_to_folder_owner(folder)


def create_private_file(path: Path) -> None:
    """Never opens a file that exists: closing one that SQLite has open in this process would drop its locks."""
    create_private_folder(path.parent)
    with suppress(FileExistsError):
        path.touch(mode=0o600, exist_ok=False)
        give_to_folder_owner(path)
