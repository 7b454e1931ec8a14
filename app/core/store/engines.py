"""Engines for SQLite or PostgreSQL. Writes have their own pool, so that page reads cannot exhaust it."""

import sqlite3
from itertools import product
from pathlib import Path
from typing import Any
from weakref import WeakSet

import sqlalchemy as sa
from flask import Flask, current_app

from app.core.store.base import db
from app.core.store.sqlite_files import SqliteFiles
from app.ownership import create_private_file

WRITER = "writer"

_POSTGRESQL = {
    "pool_pre_ping": True,
    "connect_args": {
        # An unreachable server must be detected within BoldSign's 10 s delivery timeout.
        "connect_timeout": 3,
        "tcp_user_timeout": 5000,
        "keepalives_idle": 5,
        "client_encoding": "utf8",
        # A pooler loses prepared statements, and a plan that suits a common filter value is slow for a rare one.
        "prepare_threshold": None,
    },
}
# A page behind a locked table would otherwise wait for as long as the lock is held.
_READ_LOCK_TIMEOUT = "3s"
# Another client of a pooler can leave its own search path in a session. pg_dump leaves an empty one.
RESET_SEARCH_PATH = "set_config('search_path', NULL, true)"
# SQLite's busy timeout blocks a whole gevent worker, so it is short and `write_transaction` retries instead.
_SQLITE = {"connect_args": {"timeout": 0.25, "check_same_thread": False}}

_pooled_readers: WeakSet[Any] = WeakSet()


def init_database(app: Flask, database_url: str) -> None:
    url = sa.make_url(database_url)
    is_sqlite = url.get_backend_name() == "sqlite"
    # Parameters are hidden because they hold personal data, and errors are logged.
    writes: dict[str, Any] = {"hide_parameters": True, **(_SQLITE if is_sqlite else _POSTGRESQL)}
    reads = {**writes, "pool_size": 5, "max_overflow": 10, "pool_timeout": 5, "pool_use_lifo": True}
    if is_sqlite:
        for suffix in ("", "-lock"):
            create_private_file(Path(f"{url.database}{suffix}"))
        reads["max_overflow"] = -1
    else:
        reads["isolation_level"] = "AUTOCOMMIT"
    app.config["SQLALCHEMY_DATABASE_URI"] = url
    app.config["SQLALCHEMY_ENGINE_OPTIONS"] = reads
    app.config["SQLALCHEMY_BINDS"] = {WRITER: {"url": url, **writes}}
    db.init_app(app)
    with app.app_context():
        if is_sqlite:
            files = app.extensions["sqlite_files"] = SqliteFiles(Path(url.database or ""))
            for engine, event in product(db.engines.values(), ("do_connect", "checkout")):
                sa.event.listen(engine, event, lambda *_: files.check())
            sa.event.listen(db.engines[WRITER], "connect", _prepare_sqlite_writer)
            sa.event.listen(db.engine, "connect", _prepare_sqlite_reader)
        else:
            sa.event.listen(db.engines[WRITER], "connect", _prepare_postgresql_writer)
            sa.event.listen(db.engine, "connect", _prepare_postgresql_reader)
            sa.event.listen(db.engine, "do_execute", _read_through_pooler)


def close_connections() -> None:
    """Call before a fork: neither database's connections survive one."""
    db.session.remove()
    for engine in db.engines.values():
        engine.dispose()
    if files := sqlite_files():
        files.close()


def sqlite_files() -> SqliteFiles | None:
    files: SqliteFiles | None = current_app.extensions.get("sqlite_files")
    return files


def _prepare_sqlite_writer(connection: sqlite3.Connection, _: object) -> None:
    connection.executescript(
        """
        PRAGMA journal_mode = WAL;
        PRAGMA synchronous = FULL;
        PRAGMA fullfsync = ON;
        PRAGMA foreign_keys = ON;
        PRAGMA secure_delete = ON;
        PRAGMA cache_size = -8000;
        PRAGMA wal_autocheckpoint = 4000;
        PRAGMA journal_size_limit = 33554432;
        """
    )


def _prepare_sqlite_reader(connection: sqlite3.Connection, _: object) -> None:
    connection.execute("PRAGMA query_only = ON")


def _has_own_session(connection: Any) -> bool:
    """False behind a pooler, which may run each transaction in another session, and so makes up a process id."""
    [process_id] = connection.execute("SELECT pg_backend_pid()").fetchone()
    connection.commit()
    return bool(process_id == connection.info.backend_pid)


def _prepare_postgresql_writer(connection: Any, _: object) -> None:
    if _has_own_session(connection):
        connection.prepare_threshold = 5


def _prepare_postgresql_reader(connection: Any, _: object) -> None:
    if _has_own_session(connection):
        connection.execute(f"SET lock_timeout = '{_READ_LOCK_TIMEOUT}'")
    else:
        _pooled_readers.add(connection)


def _read_through_pooler(cursor: Any, statement: str, parameters: Any, _: object) -> bool:
    """Makes its settings for this query alone, since a session's would pass to the pooler's other clients."""
    if cursor.connection not in _pooled_readers:
        return False
    # A pipeline is one transaction, and one round trip.
    with cursor.connection.pipeline():
        cursor.connection.execute(
            f"SELECT set_config('lock_timeout', '{_READ_LOCK_TIMEOUT}', true), {RESET_SEARCH_PATH}"
        )
        cursor.execute(statement, parameters)
    return True
