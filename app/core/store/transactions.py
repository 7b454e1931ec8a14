"""Sessions for reading, and the one way to write: one writer at a time, across greenlets, processes and hosts.

That makes every write transaction serialisable, and makes ids appear in the order in which they commit,
so whatever follows a table by id (timelines, the feed) can never skip a row. It also keeps clear of a fault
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

from app.core.store.base import db, dialect_of
from app.core.store.engines import WRITER, sqlite_files
from app.errors import StorageError

# BoldSign waits 10 s for an answer.
WRITE_TIMEOUT = 8.0
_BUSY = "The database is busy: another writer has held it for too long."

# Any number will do, so long as no other program in the database uses it.
_LOCK_SPACE = 7419
_BEGIN_POSTGRESQL = sa.text(
    "SELECT set_config('lock_timeout', :wait, true), set_config('synchronous_commit', 'on', true),"
    # Frees the lane when its holder's host freezes or drops off the network.
    f" set_config('idle_in_transaction_session_timeout', '5s', true), pg_advisory_xact_lock({_LOCK_SPACE}, :lane)"
)


class Lane(IntEnum):
    """PostgreSQL runs one writer in each lane, so that BoldSign never waits for other work. SQLite has one."""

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
            # On the loop: in a thread, the lock stays held until the loop comes round, and writers starve.
            connection.commit()
        if files:
            files.check(has_written=True)


@contextmanager
def throttled_transaction() -> Iterator[Session]:
    """A transaction of long work. It rests afterwards for as long as it took, or it would win the lock again."""
    with write_transaction() as session:
        began = time.monotonic()
        yield session
    time.sleep(time.monotonic() - began)


def lock_lane(session: Session, lane: Lane) -> None:
    """Keeps that lane's writers out too, until this transaction ends."""
    if dialect_of(session) != "sqlite":
        session.execute(sa.select(sa.func.pg_advisory_xact_lock(_LOCK_SPACE, int(lane))))


@contextmanager
def sqlite_write_lock(*, timeout: float = WRITE_TIMEOUT) -> Iterator[None]:
    """SQLite's lock alone, for work that cannot be inside a transaction."""
    deadline = time.monotonic() + timeout
    with _process_lock(Lane.GENERAL, deadline), _file_lock(f"{db.engines[WRITER].url.database}-lock", deadline):
        yield


def checkpoint_wal() -> bool:
    """Empties SQLite's write-ahead log, which holds earlier versions of rows. False while a reader is in the way."""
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
        if isinstance(error, (sa.exc.IntegrityError, sa.exc.DataError, sa.exc.ProgrammingError)):
            raise
        reason = str(error.orig).strip().partition("\n")[0]
        raise StorageError(f"The database cannot be used: {reason}") from error


@contextmanager
def _process_lock(lane: Lane, deadline: float) -> Iterator[None]:
    # Made on first use in each process, so that it is of gevent's kind once the worker has patched.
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
        # If the whole folder is gone, this names the cause better.
        if files := sqlite_files():
            files.check()
        raise StorageError(f"The database cannot be used: {error}") from error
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
