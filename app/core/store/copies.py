"""Whole copies of the database: SQLite backups, the move to PostgreSQL, and telling a copy from the original."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.core.rules.progress import ProgressCallback
from app.core.store import counters, schema
from app.core.store.base import dialect_of
from app.core.store.counters import Key
from app.core.store.lifecycle import TABLES, OnCopy
from app.errors import InputError, StorageError


class DamagedError(InputError):
    pass


class BackupSummary(NamedTuple):
    """Enough to tell whether one copy may replace another."""

    # The first webhook's creation time, which identifies the installation.
    installed_at: int
    last_delivery_id: int
    users: int
    events: int


@contextmanager
def snapshot(path: Path) -> Iterator[sqlite3.Connection]:
    """A read-only connection to a SQLite file that sees one consistent snapshot, despite concurrent writes."""
    try:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as connection:
            connection.execute("BEGIN")
            connection.execute("SELECT count(*) FROM sqlite_master")
            yield connection
    except sqlite3.Error as error:
        raise StorageError(f"Cannot read or copy {path}: {error}.") from error


def write_backup(source: sqlite3.Connection, path: Path) -> None:
    overwrite(path, source)
    with closing(sqlite3.connect(path)) as backup:
        # Without WAL the backup is a single file, which also opens on a read-only disk.
        backup.execute("PRAGMA journal_mode = DELETE")


def overwrite(path: Path, source: sqlite3.Connection) -> None:
    """Copies `source` over `path` and flags it as a backup. Open connections to `path` see the new contents."""
    with closing(sqlite3.connect(path)) as target:
        # Keep the target's `user_version`, or a running server's `SqliteFiles` would report the file as overwritten.
        [stamp] = target.execute("PRAGMA user_version").fetchone()
        target.execute("PRAGMA wal_autocheckpoint = 0")
        source.backup(target)
        with target:
            target.execute("INSERT OR REPLACE INTO counters VALUES (?, 1)", [Key.IS_BACKUP])
            target.execute(f"PRAGMA user_version = {stamp}")


def is_backup(path: Path) -> bool:
    try:
        with snapshot(path) as connection:
            row = connection.execute("SELECT 1 FROM counters WHERE name = ? AND value", [Key.IS_BACKUP]).fetchone()
            return bool(row)
    except StorageError:
        return False


def integrity_error(source: sqlite3.Connection) -> str:
    """What SQLite finds wrong when it reads every page. Empty if nothing."""
    try:
        [finding] = source.execute("PRAGMA quick_check(1)").fetchone()
    except sqlite3.DatabaseError as error:
        finding = str(error)
    return "" if finding == "ok" else str(finding).splitlines()[-1]


def check_restorable(source: sqlite3.Connection) -> None:
    if not source.execute("SELECT 1 FROM sqlite_master WHERE name = 'deliveries'").fetchone():
        raise InputError("That file is not a backup. Give one that `signwatch backup` made.")
    schema.check_known(source.execute("SELECT version_num FROM alembic_version").fetchone()[0])
    if damage := integrity_error(source):
        raise DamagedError(f"That backup is damaged ({damage}). Use another.")


def summary_of(source: sqlite3.Connection) -> BackupSummary:
    [installed_at] = source.execute("SELECT created_at FROM webhooks ORDER BY id LIMIT 1").fetchone()
    [last_id] = source.execute("SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = 'deliveries'").fetchone()
    return BackupSummary(installed_at, last_id, count_rows(source, "users"), count_rows(source, "events"))


def is_unclaimed_copy(session: Session) -> bool:
    """Whether this database has been restored since it was last opened for writing."""
    if dialect_of(session) == "sqlite":
        return bool(counters.read(session, Key.IS_BACKUP))
    # `birthmark` stores its own OID. Restoring a dump changes the OID but not the value; replicas and pg_upgrade don't.
    return bool(session.scalar(sa.text("SELECT is_called AND last_value != 'birthmark'::regclass::oid FROM birthmark")))


def claim_if_copy(session: Session) -> bool:
    is_copy = is_unclaimed_copy(session)
    if dialect_of(session) == "sqlite":
        if is_copy:
            counters.write(session, Key.IS_BACKUP, 0)
        return is_copy
    if is_copy:
        # Recreate the sequence, or a dump of this copy restored on another new server could get the same OID.
        session.execute(sa.text("DROP SEQUENCE birthmark; CREATE SEQUENCE birthmark"))
    mark = "SELECT setval('birthmark', 'birthmark'::regclass::oid::bigint) FROM birthmark WHERE NOT is_called"
    session.execute(sa.text(mark))
    return is_copy


def contents(session: Session) -> list[str]:
    """Readable names of the tables that hold data which a restore or `copy-to` must not overwrite."""
    tables = schema.metadata().tables
    precious = {name: sa.true() for name, lifecycle in TABLES.items() if lifecycle.copy is OnCopy.PROTECTED} | {
        "webhooks": tables["webhooks"].c.token.is_not(None),
        "rejections": tables["rejections"].c.evidence != "noise",
    }
    return [
        name.replace("_", " ")
        for name, rows in precious.items()
        if session.scalar(tables[name].select().where(rows).exists().select())
    ]


def count_rows(source: sqlite3.Connection, table: str) -> int:
    return int(source.execute(f"SELECT count(*) FROM {table}").fetchone()[0])


def copy_into_postgresql(source: sqlite3.Connection, session: Session, report: ProgressCallback) -> dict[str, int]:
    """Returns each table's row count. Raises StorageError if a count differs between source and target."""
    tables = {table.name: table.columns.keys() for table in schema.metadata().sorted_tables}
    tables["document_search"] = ["rowid", "terms"]
    tables = {name: columns for name, columns in tables.items() if TABLES[name].copy is not OnCopy.SKIPPED}
    totals = {name: count_rows(source, name) for name in tables}
    driver: Any = session.connection().connection.driver_connection
    cursor, done = driver.cursor(), 0
    session.execute(sa.text(f"SET LOCAL idle_in_transaction_session_timeout = 0; TRUNCATE {', '.join(tables)}"))
    for name, columns in tables.items():
        listed = ", ".join(f'"{column}"' for column in columns)
        rows = source.execute(f"SELECT {listed} FROM {name}")
        with cursor.copy(f"COPY {name} ({listed}) FROM STDIN") as copy:
            while batch := rows.fetchmany(1000):
                for row in batch:
                    copy.write_row(row)
                report("Copying", done := done + len(batch), sum(totals.values()))
        if (copied := cursor.execute(f"SELECT count(*) FROM {name}").fetchone()[0]) != totals[name]:
            raise StorageError(f"The table {name} has {totals[name]:,} rows, but {copied:,} arrived. Nothing was kept.")
        if "id" in columns:
            # Start the sequence past deleted rows' ids too, since readers that follow the table by id have passed them.
            used = f"SELECT max(id) AS id FROM {name} UNION SELECT seq FROM sqlite_sequence WHERE name = ?"
            [last] = source.execute(f"SELECT max(id) FROM ({used})", [name]).fetchone()
            cursor.execute("SELECT setval(pg_get_serial_sequence(%s, 'id'), %s, false)", [name, max(last or 0, 0) + 1])
    cursor.execute("ANALYZE")
    return totals
