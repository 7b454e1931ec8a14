"""Tells a copy of the database's files, such as a snapshot or `pg_basebackup`, from the original, by where it runs.

A false alarm silences a real installation, so a restart, a crash, a failover or a new pooler must never look like one.
"""

import zlib
from pathlib import Path
from typing import NamedTuple

import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.core.store import counters
from app.core.store.counters import Key

_SERVER = sa.text("""
    SELECT host(inet_server_addr()), current_setting('port'), left(pg_walfile_name(pg_current_wal_lsn()), 8),
        current_setting('server_version_num')::int / 10000, (extract(epoch FROM stats_reset) * 1000)::bigint
    FROM pg_stat_archiver
""")


class _Sighting(NamedTuple):
    # Two names for where the database is. Either one that has been seen before marks the original.
    places: tuple[int, int]
    # Differs after a promotion or `pg_upgrade`, whose result takes the original's place.
    lineage: int = 1
    # When PostgreSQL last dropped its statistics, as it does on opening files that were not shut down cleanly.
    recovery: int | None = None


def note_arrival(session: Session) -> bool:
    """Records where the database is. Returns whether it has been copied here since that was last done."""
    if not (now := _sight(session)):
        return False
    seen = counters.read_family(session, Key.DATABASE_SEEN)
    places = {f"place.{place}": 1 for place in now.places}
    for name, value in {"lineage": now.lineage, "recovery": now.recovery or 0, **places}.items():
        counters.write(session, Key.DATABASE_SEEN, value, of=name)
    was_shut_down = now.recovery == seen.get("recovery")
    return now.lineage == seen.get("lineage") and not was_shut_down and seen.keys().isdisjoint(places)


def _sight(session: Session) -> _Sighting | None:
    """None where PostgreSQL will not say, as on a standby or where a host withholds these functions."""
    connection = session.connection()
    url = connection.engine.url
    if connection.dialect.name == "sqlite":
        return _Sighting((_digest(url.database), _digest(Path(url.database or "").stat().st_ino)))
    try:
        with connection.begin_nested():
            address, port, timeline, version, statistics_since = connection.execute(_SERVER).one()
    except sa.exc.DBAPIError as error:
        if error.connection_invalidated:
            raise
        return None
    configured = _digest(url.host, url.port, url.query.get("host"), url.query.get("port"))
    return _Sighting((configured, _digest(address, port)), _digest(timeline, version), statistics_since)


def _digest(*parts: object) -> int:
    return zlib.crc32(repr(parts).encode())
