"""The copies of a SQLite database that signwatch itself leaves, and must therefore also delete.

One is kept from before each upgrade, as a way back. Others are drafts of a backup whose process was killed.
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

PRE_UPGRADE_KEPT = timedelta(days=14)
_DRAFT = ".signwatch-draft-"


@contextmanager
def replacing_atomically(path: Path) -> Iterator[Path]:
    """Yields a private, empty file, which replaces `path` if the block ends well."""
    clear_abandoned_drafts()
    # What a killed backup of version 0.1.0 left, with no note of where.
    for old in path.parent.glob(".signwatch-????????/backup"):
        shutil.rmtree(old.parent, ignore_errors=True)
    # The note in the data folder says where the draft is, and its lock that the draft is in use.
    with (
        tempfile.NamedTemporaryFile(dir=_database().parent, prefix=f"{_database().name}-draft-", buffering=0) as note,
        tempfile.TemporaryDirectory(dir=path.parent, prefix=_DRAFT) as folder,
    ):
        fcntl.flock(note, fcntl.LOCK_EX)
        note.write(bytes(Path(folder).resolve()))
        draft = Path(folder, "backup")
        draft.touch(mode=0o600)
        yield draft
        draft.replace(path)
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
    """Returns the copies from before an upgrade that there were."""
    clear_abandoned_drafts()
    for path in (found := pre_upgrade_copies()):
        path.unlink(missing_ok=True)
    return found


def clear_abandoned_drafts() -> None:
    for path in _beside("-draft-*"):
        with suppress(FileNotFoundError, BlockingIOError), path.open("rb") as note:
            fcntl.flock(note, fcntl.LOCK_SH | fcntl.LOCK_NB)
            # An empty note has only just been made.
            if (folder := Path(os.fsdecode(note.read()))).name.startswith(_DRAFT):
                shutil.rmtree(folder, ignore_errors=True)
                if not folder.exists():
                    path.unlink()


def _database() -> Path:
    """On PostgreSQL, where the SQLite database would have been before `copy-to`."""
    return settings().sqlite_file or settings().default_sqlite_file


def _beside(pattern: str) -> list[Path]:
    return sorted(_database().parent.glob(_database().name + pattern))


def _sync(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
