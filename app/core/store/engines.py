"""Engines for SQLite or PostgreSQL. Writes have their own pool, so that page reads cannot exhaust it."""

import sqlite3
from itertools import product
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from flask import Flask, current_app

from app.core.store.base import db
from app.core.store.sqlite_files import SqliteFiles
from app.errors import InputError

WRITER = "writer"

_POSTGRESQL = {
    "pool_pre_ping": True,
    # An unreachable server must be detected within BoldSign's 10 s delivery timeout.
    "connect_args": {"connect_timeout": 3, "tcp_user_timeout": 5000, "keepalives_idle": 5},
}
# SQLite's busy timeout blocks a whole gevent worker, so it is short and `write_transaction` retries instead.
_SQLITE = {"connect_args": {"timeout": 0.25, "check_same_thread": False}}


def init_database(app: Flask, database_url: str) -> None:
    try:
        url = sa.make_url(database_url)
    except (sa.exc.ArgumentError, ValueError):
        raise InputError(
            "SIGNWATCH_DATABASE_URL cannot be read. Percent-encode any @, : or / in its password."
        ) from None
    is_sqlite = url.get_backend_name() == "sqlite"
    # Parameters are hidden because they hold personal data, and errors are logged.
    writes: dict[str, Any] = {"hide_parameters": True, **(_SQLITE if is_sqlite else _POSTGRESQL)}
    reads = {**writes, "pool_size": 5, "max_overflow": 10, "pool_timeout": 5, "pool_use_lifo": True}
    if is_sqlite:
        _create_private(Path(url.database or ""))
        reads["max_overflow"] = -1
    else:
        reads["isolation_level"] = "AUTOCOMMIT"
        # A prepared plan that suits a common filter value is slow for a rare one.
        reads["connect_args"] = {**writes["connect_args"], "prepare_threshold": None}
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
        sa.event.listen(db.engine, "connect", _prepare_sqlite_reader if is_sqlite else _prepare_postgresql_reader)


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


def _create_private(path: Path) -> None:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    # Opening and closing a file that SQLite has open in this process would drop its locks.
    if not path.exists():
        path.touch(mode=0o600)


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


def _prepare_postgresql_reader(connection: Any, _: object) -> None:
    # A page behind a locked table would otherwise wait for as long as the lock is held.
    connection.execute("SET lock_timeout = '3s'")
    connection.commit()
