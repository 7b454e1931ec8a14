"""The copies of a SQLite database that signwatch itself leaves, and must therefore also delete.

These are the backup taken before each upgrade, and partial backups (drafts) left by a killed process.
"""

import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path

from app.core import clock
from app.core.context import settings
from app.core.store import copies
from app.errors import StorageError
from app.ownership import give_to_folder_owner

PRE_UPGRADE_KEPT = timedelta(days=14)
_DRAFT = ".signwatch-draft-"


@contextmanager
def replacing_atomically(path: Path) -> Iterator[Path]:
    """Yields a private, empty file, which replaces `path` if the block does not raise."""
    clear_abandoned_drafts()
    # Version 0.1.0 left drafts under this name, with no marker file.
    for old in path.parent.glob(".signwatch-????????/backup"):
        shutil.rmtree(old.parent, ignore_errors=True)
    # The marker file beside the database holds the draft's path, and is locked while the draft is in use.
    with (
        tempfile.NamedTemporaryFile(dir=_database().parent, prefix=f"{_database().name}-draft-", buffering=0) as marker,
        tempfile.TemporaryDirectory(dir=path.parent, prefix=_DRAFT) as folder,
    ):
        give_to_folder_owner(Path(marker.name))
        fcntl.flock(marker, fcntl.LOCK_EX)
        marker.write(bytes(Path(folder).resolve()))
        draft = Path(folder, "backup")
        draft.touch(mode=0o600)
        yield draft
        draft.replace(path)
    # The owner of any other folder has no right to what a backup holds.
    if path.parent.stat().st_uid == _database().parent.stat().st_uid:
        give_to_folder_owner(path)
    _sync(path.parent)


def keep_before_upgrade(revision: str) -> Path:
    path = _database().with_name(f"{_database().name}.format-{revision}.backup")
    try:
        with replacing_atomically(path) as draft, copies.snapshot(_database()) as source:
            copies.write_backup(source, draft)
    except (OSError, StorageError) as error:
        raise StorageError(
            f"The database was not upgraded, because no copy of it could be kept in {path.parent}. "
            f"It needs free space for one. {error}"
        ) from error
    return path


def pre_upgrade_copies() -> list[Path]:
    return _beside(".format-*.backup")


def left_by_copy_to() -> Path | None:
    return _database() if not settings().sqlite_file and _database().exists() else None


def delete_expired() -> None:
    clear_abandoned_drafts()
    for path in pre_upgrade_copies():
        with suppress(FileNotFoundError):
            if (now := clock.trusted_now()) and path.stat().st_mtime < (now - PRE_UPGRADE_KEPT).timestamp():
                path.unlink()


def delete_all() -> list[Path]:
    """Deletes abandoned drafts and all pre-upgrade copies. Returns the paths of the copies."""
    clear_abandoned_drafts()
    for path in (found := pre_upgrade_copies()):
        path.unlink(missing_ok=True)
    return found


def clear_abandoned_drafts() -> None:
    for path in _beside("-draft-*"):
        with suppress(FileNotFoundError, BlockingIOError), path.open("rb") as marker:
            fcntl.flock(marker, fcntl.LOCK_SH | fcntl.LOCK_NB)
            # An empty marker belongs to a backup that is just starting.
            if (folder := Path(os.fsdecode(marker.read()))).name.startswith(_DRAFT):
                shutil.rmtree(folder, ignore_errors=True)
                if not folder.exists():
                    path.unlink()


def _database() -> Path:
    """The SQLite file's path. On PostgreSQL the default path, where `copy-to` may have left files."""
    return settings().sqlite_file or settings().default_sqlite_file


def _beside(pattern: str) -> list[Path]:
    return sorted(_database().parent.glob(_database().name + pattern))


def _sync(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
