"""Notices when SQLite's files are deleted or replaced under a running process.

SQLite would go on writing to the files that it has open, and report success, though nobody could open them again.
"""

import os
import secrets
import sqlite3
import weakref
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from app.errors import StorageError

# Where `PRAGMA user_version` is in the main file.
_STAMP_OFFSET = 60
_MAX_UNSEEN_CHECKPOINTS = 100_000

_Identity = tuple[int, int] | None


class SqliteFiles:
    """Detects a deleted or moved file by its inode, and one overwritten in place (as by `cp`) by a stamp.

    The stamp is `user_version` in the database's header. It is raised after each checkpoint, so it never falls.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self._main = _identity(path)
        self._sidecars: dict[str, _Identity] = {}
        # Kept open, because SQLite deletes the -wal and -shm files when the last connection closes.
        self._held_open: sqlite3.Connection | None = None
        self._stamp = 0
        self._is_rescued = False

    def check(self, *, has_written: bool = False) -> None:
        if _identity(self._path) != self._main or any(_identity(name) != was for name, was in self._sidecars.items()):
            self._rescue(again=has_written)
            raise StorageError(
                f"The database's files at {self._path} have been deleted or replaced, so nothing can be stored. "
                "Put them back or restore a backup, and restart signwatch."
            )
        known, stamp = self._stamp, self._stamp_on_disk()
        if known and not 0 <= stamp - known < _MAX_UNSEEN_CHECKPOINTS:
            raise StorageError(
                f"{self._path} has been overwritten while in use, so nothing can be stored. Stop signwatch, and "
                "restore a backup into a new folder with `signwatch restore`."
            )
        self._stamp, self._is_rescued = stamp, False
        if not self._sidecars:
            self._pin_sidecars()

    def stamp(self, connection: sqlite3.Connection) -> None:
        """Raises the stamp if its last value has been checkpointed. Call inside a write transaction."""
        [latest] = connection.execute("PRAGMA user_version").fetchone()
        if latest == self._stamp:
            # A random start tells other installations' files from this one's.
            connection.execute(f"PRAGMA user_version = {(latest or secrets.randbits(30)) + 1}")

    def close(self) -> None:
        if self._held_open:
            self._held_open.close()
        self._held_open, self._sidecars, self._stamp = None, {}, 0

    def _pin_sidecars(self) -> None:
        # The -wal and -shm files may not exist yet, or may be locked by another process. The next check tries again.
        with suppress(sqlite3.Error):
            self._held_open = self._held_open or sqlite3.connect(self._path, timeout=0, check_same_thread=False)
            self._held_open.execute("PRAGMA user_version").fetchall()
            if self._held_open.execute("PRAGMA journal_mode").fetchall() == [("wal",)]:
                self._sidecars = {name: _identity(name) for name in (f"{self._path}-wal", f"{self._path}-shm")}

    def _rescue(self, *, again: bool) -> None:
        """Checkpoints the write-ahead log into the original database file, even if that has been moved.

        A deleted log then loses nothing, and a leftover log cannot be replayed into a replacement database. Runs once
        unless `again` is set, since another process may soon use that log for the replacement.
        """
        if self._held_open and (again or not self._is_rescued):
            with suppress(sqlite3.Error):
                self._is_rescued = not self._held_open.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]

    def _stamp_on_disk(self) -> int:
        return int.from_bytes(os.pread(_descriptor(self._path, self._main).number, 4, _STAMP_OFFSET))


def _identity(path: Path | str) -> _Identity:
    try:
        found = os.stat(path)  # noqa: PTH116 (Path.stat is slower, and every delivery runs this)
    except OSError:
        return None
    return found.st_dev, found.st_ino


class _Descriptor:
    def __init__(self, path: Path) -> None:
        self.number = os.open(path, os.O_RDONLY)
        weakref.finalize(self, os.close, self.number).atexit = False


@lru_cache(maxsize=32)
def _descriptor(path: Path, identity: _Identity) -> _Descriptor:
    """Cached, because closing any descriptor of a file drops all of SQLite's locks on it in this process."""
    return _Descriptor(path)
