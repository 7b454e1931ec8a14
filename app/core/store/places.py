"""Tells a copy of the database's files, such as a snapshot or `pg_basebackup`, from the original, by where it runs.

A false alarm silences a real installation, so a restart, a crash, a failover or a new pooler must never look like one.
"""

import os
import zlib
from contextlib import nullcontext, suppress
from pathlib import Path

import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.core.store import counters
from app.core.store.base import dialect_of
from app.core.store.counters import Key

_SERVER = sa.text("""
    SELECT host(inet_server_addr()), current_setting('port'), left(pg_walfile_name(pg_current_wal_lsn()), 8),
        current_setting('server_version_num')::int / 10000, (extract(epoch FROM stats_reset) * 1000)::bigint
    FROM pg_stat_archiver
""")

# Each is followed by a name for where the database is. Counters hold only numbers, so a path is in the name, in hex.
_FILE, _ADDRESS = "file.", "place."


def is_copy(session: Session) -> bool:
    """Whether the database has been copied here since its place was last recorded."""
    seen = counters.read_family(session, Key.DATABASE_SEEN)
    if dialect_of(session) == "sqlite":
        return any(_is_another_file(session, name, inode) for name, inode in seen.items() if name.startswith(_FILE))
    return (
        bool(now := _sight(session))
        and now["lineage"] == seen.get("lineage")
        and now["recovery"] != seen.get("recovery")
        and not any(name in seen for name in now if name.startswith(_ADDRESS))
    )


def is_outdated(session: Session) -> bool:
    """Whether PostgreSQL has crashed, failed over or moved since the last record. A SQLite file in use cannot."""
    seen = counters.read_family(session, Key.DATABASE_SEEN)
    return dialect_of(session) != "sqlite" and bool(seen) and not _sight(session).items() <= seen.items()


def record(session: Session) -> None:
    """A file has one place. A server keeps its addresses, since each host may know it by another."""
    now, seen = _sight(session), counters.read_family(session, Key.DATABASE_SEEN)
    for name in seen.keys() - now.keys():
        if name.startswith(_FILE):
            counters.delete(session, Key.DATABASE_SEEN, of=name)
    for name, value in now.items() - seen.items():
        counters.write(session, Key.DATABASE_SEEN, value, of=name)


def _is_another_file(session: Session, name: str, inode: int) -> bool:
    """Whether the recorded file is still in its place, and is not the one that is open."""
    original = Path(os.fsdecode(bytes.fromhex(name.removeprefix(_FILE))))
    with suppress(OSError):
        return _digest(original.stat().st_ino) == inode and not original.samefile(_file(session))
    return False


def _sight(session: Session) -> dict[str, int]:
    """Empty where PostgreSQL will not say, as on a standby or where a host withholds these functions."""
    if dialect_of(session) == "sqlite":
        path = _file(session)
        return {_FILE + bytes(path).hex(): _digest(path.stat().st_ino)}
    connection = session.connection()
    try:
        # A failure must not spoil a writer's transaction. A reader has none.
        with nullcontext() if connection.connection.autocommit else connection.begin_nested():
            address, port, timeline, version, statistics_since = connection.execute(_SERVER).one()
    except sa.exc.DBAPIError as error:
        if error.connection_invalidated:
            raise
        return {}
    url = connection.engine.url
    return {
        # Differs after a promotion or `pg_upgrade`, whose result takes the original's place.
        "lineage": _digest(timeline, version),
        # When PostgreSQL last dropped its statistics, as it does on opening files that were not shut down cleanly.
        "recovery": statistics_since or 0,
        # Either address, if it has been seen before, marks the original.
        f"{_ADDRESS}{_digest(url.host, url.port, url.query.get('host'), url.query.get('port'))}": 1,
        f"{_ADDRESS}{_digest(address, port)}": 1,
    }


def _file(session: Session) -> Path:
    return Path(session.connection().engine.url.database or "").resolve()


def _digest(*parts: object) -> int:
    return zlib.crc32(repr(parts).encode())
