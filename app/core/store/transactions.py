"""Sessions for reading, and the one way to write: one writer at a time, across greenlets, processes and hosts.

A single writer makes every write transaction serialisable, and makes ids appear in commit order,
so code that follows a table by id (the projector, the feed) can never skip a row. It also avoids a bug
in SQLite up to 3.51.2, where two connections that write and checkpoint together can corrupt the file.
"""

import fcntl
import os
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from enum import IntEnum
from typing import cast

import sqlalchemy as sa
from flask import current_app, g
from sqlalchemy.orm import Session

from app.core.store import failures
from app.core.store.base import db, dialect_of
from app.core.store.engines import RESET_SEARCH_PATH, WRITER, sqlite_files
from app.errors import StorageError

# BoldSign waits 10 s for an answer.
WRITE_TIMEOUT = 8.0
_INSUFFICIENT_PRIVILEGE = "42501"
_BUSY = "The database is busy: another writer has held it for too long."

# The advisory lock namespace: any number that no other program in the database uses.
_LOCK_SPACE = 7419
_BEGIN_POSTGRESQL = sa.text(
    f"SELECT {RESET_SEARCH_PATH},"
    " set_config('lock_timeout', :wait, true), set_config('synchronous_commit', 'on', true),"
    # Frees the lane when its holder's host freezes or drops off the network.
    f" set_config('idle_in_transaction_session_timeout', '5s', true), pg_advisory_xact_lock({_LOCK_SPACE}, :lane)"
)


class Lane(IntEnum):
    """PostgreSQL runs one writer per lane, so that deliveries never wait for other work. SQLite has one in total."""

    DELIVERIES = 1
    GENERAL = 2


def reader() -> Session:
    """The session for reads. Each query sees all that is committed by then."""
    return db.session()


@contextmanager
def write_transaction(
    lane: Lane = Lane.GENERAL, *, timeout: float = WRITE_TIMEOUT, foreign_keys: bool = True
) -> Iterator[Session]:
    """Leaving the block normally means that the work is on disk.

    Rows that were read before it become detached snapshots: load a row through the new session to change it.
    """
    deadline = time.monotonic() + timeout
    engine, files = db.engines[WRITER], sqlite_files()
    is_sqlite = files is not None
    if g.get("is_writing"):
        raise RuntimeError("write_transaction is already open here, and would wait for itself. Pass its session on.")
    # Frees the read connection while we wait, and makes later reads load what we write.
    db.session.close()
    with storage_errors(), ExitStack() as stack:
        g.is_writing = True
        stack.callback(g.pop, "is_writing")
        stack.enter_context(sqlite_write_lock(timeout=timeout) if is_sqlite else _process_lock(lane, deadline))
        connection = stack.enter_context(engine.connect())
        if is_sqlite:
            if not foreign_keys:
                # SQLite ignores this inside a transaction. A detached connection never returns to the pool.
                connection.detach()
                connection.exec_driver_sql("PRAGMA foreign_keys = OFF")
            _wait_until(lambda: _begin_immediate(connection), deadline)
        else:
            wait = max(1, int((deadline - time.monotonic()) * 1000))
            connection.execute(_BEGIN_POSTGRESQL, {"wait": f"{wait}ms", "lane": int(lane)})
        with Session(connection, expire_on_commit=False) as session:
            yield session
            session.flush()
            if files:
                files.stamp(cast(sqlite3.Connection, connection.connection.dbapi_connection))
            # Commit on the gevent loop: from a pool thread, the lock would stay held until the loop resumed us.
            connection.commit()
        if files:
            files.check(has_written=True)


@contextmanager
def throttled_transaction() -> Iterator[Session]:
    """A write transaction for one step of a long job. Sleeps afterwards as long as it took, to let other writers in."""
    with write_transaction() as session:
        began = time.monotonic()
        yield session
    time.sleep(time.monotonic() - began)


def lock_lane(session: Session, lane: Lane) -> None:
    """Also blocks the writers of `lane` until the session's transaction ends."""
    if dialect_of(session) != "sqlite":
        session.execute(sa.select(sa.func.pg_advisory_xact_lock(_LOCK_SPACE, int(lane))))


@contextmanager
def sqlite_write_lock(*, timeout: float = WRITE_TIMEOUT) -> Iterator[None]:
    """Takes the SQLite write lock without a transaction, for work that cannot run inside one."""
    deadline = time.monotonic() + timeout
    with _process_lock(Lane.GENERAL, deadline), _file_lock(f"{db.engines[WRITER].url.database}-lock", deadline):
        yield


def checkpoint_wal() -> bool:
    """Empties SQLite's write-ahead log, which holds earlier versions of rows. False if a reader blocked that."""
    engine = db.engines[WRITER]
    if engine.dialect.name != "sqlite":
        return True
    db.session.close()
    with storage_errors(), sqlite_write_lock(), engine.connect() as connection:
        return not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar()


@contextmanager
def storage_errors() -> Iterator[None]:
    """Turns faults of the database itself, as opposed to faults in a statement, into StorageError."""
    try:
        yield
    except sa.exc.TimeoutError as error:
        raise StorageError(_BUSY) from error
    except sa.exc.DBAPIError as error:
        is_denied = getattr(error.orig, "sqlstate", "") == _INSUFFICIENT_PRIVILEGE
        if isinstance(error, (sa.exc.IntegrityError, sa.exc.DataError, sa.exc.ProgrammingError)) and not is_denied:
            raise
        raise StorageError(failures.explain(error.orig)) from error


@contextmanager
def _process_lock(lane: Lane, deadline: float) -> Iterator[None]:
    # Created on first use in each process, so that it is a gevent lock once the worker has monkey-patched.
    lock = current_app.extensions.setdefault(f"write-lock-{lane}-{os.getpid()}", threading.Lock())
    if not lock.acquire(timeout=max(0.0, deadline - time.monotonic())):
        raise StorageError(_BUSY)
    try:
        yield
    finally:
        lock.release()


@contextmanager
def _file_lock(path: str, deadline: float) -> Iterator[None]:
    def try_lock() -> bool:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True

    try:
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    except OSError as error:
        # If the whole folder is gone, `check` raises a clearer error.
        if files := sqlite_files():
            files.check()
        raise StorageError(failures.explain(error)) from error
    try:
        # Polled, because a blocking flock would stop every greenlet in the worker.
        _wait_until(try_lock, deadline)
        yield
    finally:
        os.close(descriptor)


def _begin_immediate(connection: sa.Connection) -> bool:
    try:
        connection.exec_driver_sql("BEGIN IMMEDIATE")
    except sa.exc.OperationalError as error:
        # Some other program, such as the sqlite3 shell, is writing.
        if getattr(error.orig, "sqlite_errorcode", 0) & 0xFF == sqlite3.SQLITE_BUSY:
            return False
        raise
    return True


def _wait_until(succeeds: Callable[[], bool], deadline: float) -> None:
    while not succeeds():
        if time.monotonic() >= deadline:
            raise StorageError(_BUSY)
        time.sleep(0.001)
