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
_MOST_CHECKPOINTS_UNSEEN = 100_000

_Identity = tuple[int, int] | None


class SqliteFiles:
    """A deleted or moved file shows by its inode. One that is overwritten in place, as by `cp`, shows by a stamp.

    The stamp is a number in the database's header. It is raised after each checkpoint, so it never falls.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self._main = _identity(path)
        self._beside: dict[str, _Identity] = {}
        # Kept open, because the last connection to close rightly deletes the files beside the main one.
        self._keeper: sqlite3.Connection | None = None
        self._stamp = 0
        self._is_rescued = False

    def check(self, *, has_written: bool = False) -> None:
        if _identity(self._path) != self._main or any(_identity(name) != was for name, was in self._beside.items()):
            self._rescue(again=has_written)
            raise StorageError(
                f"The database's files at {self._path} have been deleted or replaced, so nothing can be stored. "
                "Put them back or restore a backup, and restart signwatch."
            )
        known, stamp = self._stamp, self._stamp_on_disk()
        if known and not 0 <= stamp - known < _MOST_CHECKPOINTS_UNSEEN:
            raise StorageError(
                f"{self._path} has been overwritten while in use, so nothing can be stored. Stop signwatch, and "
                "restore a backup into a new folder with `signwatch restore`."
            )
        self._stamp, self._is_rescued = stamp, False
        if not self._beside:
            self._pin_files_beside()

    def stamp(self, connection: sqlite3.Connection) -> None:
        """Call inside a write transaction."""
        [latest] = connection.execute("PRAGMA user_version").fetchone()
        if latest == self._stamp:
            # A random start tells other installations' files from this one's.
            connection.execute(f"PRAGMA user_version = {(latest or secrets.randbits(30)) + 1}")

    def close(self) -> None:
        if self._keeper:
            self._keeper.close()
        self._keeper, self._beside, self._stamp = None, {}, 0

    def _pin_files_beside(self) -> None:
        # They may not exist yet, or another process may be busy with them. The next check tries again.
        with suppress(sqlite3.Error):
            self._keeper = self._keeper or sqlite3.connect(self._path, timeout=0, check_same_thread=False)
            self._keeper.execute("PRAGMA user_version").fetchall()
            if self._keeper.execute("PRAGMA journal_mode").fetchall() == [("wal",)]:
                self._beside = {name: _identity(name) for name in (f"{self._path}-wal", f"{self._path}-shm")}

    def _rescue(self, *, again: bool) -> None:
        """Moves the write-ahead log into the file that it belongs to, wherever that is now.

        A deleted log then loses nothing, and a log that is left cannot be read into a replacement. Only once, since
        another process may soon use that log for the replacement.
        """
        if self._keeper and (again or not self._is_rescued):
            with suppress(sqlite3.Error):
                self._is_rescued = not self._keeper.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]

    def _stamp_on_disk(self) -> int:
        return int.from_bytes(os.pread(_descriptor(self._path, self._main).number, 4, _STAMP_OFFSET))


def _identity(path: Path | str) -> _Identity:
    try:
        found = os.stat(path)  # noqa: PTH116 (this is on the way of every delivery)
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
