"""Backing up and restoring SQLite, and moving it to PostgreSQL."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from flask import Flask

from app.config import Settings, unquoted
from app.core import audit, backup_files
from app.core.context import background_context, disconnect, location, settings, this_app
from app.core.rules.access import AccessMode
from app.core.rules.audit import Action
from app.core.rules.progress import ProgressCallback
from app.core.rules.wording import listed
from app.core.store import copies, failures
from app.core.store.schema import older_format
from app.core.store.transactions import reader, sqlite_write_lock, write_transaction
from app.database_url import database_url_from
from app.errors import InputError, StorageError
from app.events.store.events import last_delivery_id
from app.operations.bootstrap import Warn, install, prepare_database


def back_up(path: Path) -> int:
    """Atomically writes a verified backup that only its owner can read. Returns the number of events in it."""
    database = _sqlite_file("Back PostgreSQL up with: pg_dump --format=custom --file=FILE URL")
    try:
        earlier = _earlier_backup(path, database)
        with backup_files.replacing_atomically(path.resolve()) as draft:
            with copies.snapshot(database) as source:
                _check_may_replace(path, earlier, copies.summary_of(source))
                copies.write_backup(source, draft)
            with checked(draft) as copy:
                events = copies.summary_of(copy).events
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None
    except copies.DamagedError:
        raise StorageError(
            f"The copy of the database in {location()} is damaged and could not be restored, so {path} was left as it "
            "was. Run `signwatch doctor`."
        ) from None
    # No audit entry in an older-format database: a pre-upgrade backup must leave it unchanged for a rollback.
    if not older_format():
        audit.record_and_commit(Action.BACKUP, "Made a backup")
    return events


@contextmanager
def checked(path: Path) -> Iterator[sqlite3.Connection]:
    with copies.snapshot(path) as source:
        copies.check_restorable(source)
        yield source


def restore_target(config: Settings) -> Path:
    return _sqlite_file("Restore PostgreSQL with: pg_restore --no-owner --dbname=URL FILE", config)


def restore(source: sqlite3.Connection, warn: Warn) -> None:
    database = restore_target(settings())
    # The lock spans the check and the overwrite, so a running server cannot acknowledge an event that is then lost.
    with sqlite_write_lock():
        _check_empty(copies.contents(reader()), "SIGNWATCH_DATA_DIR to a new folder")
        disconnect()
        copies.overwrite(database, source)
    # No pre-upgrade copy is needed, because the backup file already is one.
    prepare_database(warn, keep_copy=False)


def damage() -> str:
    """Describes any corruption in the SQLite file, or returns an empty string. Reads every page."""
    with copies.snapshot(_sqlite_file("PostgreSQL checks its own files.")) as source:
        return copies.integrity_error(source)


def copy_to(url: str, report: ProgressCallback) -> dict[str, int]:
    """Copies the SQLite database into the empty PostgreSQL database at `url`. Returns each table's row count."""
    import psycopg

    database, target = _sqlite_file("This installation is on PostgreSQL already."), Flask("signwatch")
    try:
        url = database_url_from(unquoted(url))
    except ValueError as error:
        raise InputError(f"The URL {error}.") from None
    if not url.startswith("postgresql"):
        raise InputError("Give the new database as postgresql://user:password@host/database.")
    install(
        target, settings().model_copy(update={"signwatch_database_url": url}), AccessMode.CREATE, lambda notice: None
    )
    audit.record_and_commit(Action.BACKUP, "Began a copy to PostgreSQL")
    original, last_delivery = this_app(), last_delivery_id(reader())
    with copies.snapshot(database) as source, background_context(target):
        try:
            with write_transaction() as session:
                _check_empty(copies.contents(session), "the URL to a new database")
                totals = copies.copy_into_postgresql(source, session, report)
                with background_context(original):
                    if last_delivery_id(reader()) != last_delivery:
                        raise InputError("Events arrived during the copy, so it was undone. Stop the server first.")
        except psycopg.Error as error:
            raise StorageError(failures.explain(error)) from error
        finally:
            disconnect()
    return totals


def _sqlite_file(otherwise: str, config: Settings | None = None) -> Path:
    if path := (config or settings()).sqlite_file:
        return path
    raise InputError(f"This command is for SQLite. {otherwise}")


def _check_empty(contents: list[str], change: str) -> None:
    if contents:
        raise InputError(
            f"That database already holds {listed(contents, most=10)}, so it was left alone. Change {change}."
        )


def _earlier_backup(path: Path, database: Path) -> copies.BackupSummary | None:
    if not path.exists() or (path.is_file() and not path.stat().st_size):
        return None
    if path.samefile(database) or not copies.is_backup(path):
        raise InputError(f"{path} exists and is not an earlier backup, so it was left alone. Choose another name.")
    with copies.snapshot(path) as earlier:
        return copies.summary_of(earlier)


def _check_may_replace(path: Path, earlier: copies.BackupSummary | None, new: copies.BackupSummary) -> None:
    if earlier is None or not (earlier.last_delivery_id or earlier.users):
        return
    if earlier.installed_at != new.installed_at:
        reason = f"is a backup of another installation than the one in {location()}"
    elif earlier.last_delivery_id > new.last_delivery_id:
        reason = f"holds later deliveries than the database in {location()}"
    else:
        return
    raise InputError(f"{path} {reason}, so it was left alone. Check SIGNWATCH_DATA_DIR, or choose another name.")
