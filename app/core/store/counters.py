"""Named integers in the database: totals, flags, times and the positions of readers that follow a table."""

from datetime import datetime
from enum import StrEnum

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, Session, mapped_column

from app.core.store.base import Base, from_microseconds, microseconds, upsert


class Key(StrEnum):
    """Counter names. The values are stored, so never change one. A value ending in a dot is a prefix for `of`."""

    # The id of the last event parsed into a fact, and of the last event folded into its document.
    FACTS_UP_TO = "timelines.facts_up_to"
    FOLDED_UP_TO = "timelines.folded_up_to"
    DERIVED_VERSION = "timelines.derived_version"
    REDERIVING = "timelines.rederiving."
    HELD_BYTES = "rejections.held_bytes"
    NOISE_SEEN = "rejections.noise_seen"
    RECHECKED_UP_TO = "rejections.checked_with."
    REQUEST_METRICS = "tally."
    RECONCILIATION_REQUESTED = "reconciliation.requested"
    API_HOLD_UNTIL = "api.hold_until"
    API_KEY_ACCEPTED = "api.key_accepted."
    MISSED_REVIEWED_UP_TO = "missed.deliveries_seen"
    FIRST_VERIFY_CLICK = "webhooks.first_verify_click."
    SENDS_SECRET_HEADER = "webhooks.sends_secret_header."
    TYPE_DROPPED_AT = "missed.type_dropped_at."
    CONFIRMATION_ASKED_AT = "confirmation.asked_at"
    CONFIRMATION_ASKED_UP_TO = "confirmation.asked_up_to"
    BLIND_SPOT_DISMISSED = "dismissed."
    DOCUMENTS_DROPPED = "retention.documents"
    BODIES_DROPPED = "retention.bodies"
    RETENTION_AUDITED_ON = "retention.recorded_on"
    SCREEN_LIMITED_AT = "logins.limited_at."
    KNOWN_ADDRESS = "logins.known_address."
    REPORTS_AUTH_TIME = "single_sign_on.reports_auth_time."
    TOKEN_USED_AT = "tokens.used_at."
    REPLAYS = "forwarding.replays."
    CLOCK_SEEN_AT = "clock.seen_at"
    CLOCK_BEFORE_STEP = "clock.doubt.before"
    CLOCK_AFTER_STEP = "clock.doubt.after"
    IS_BACKUP = "copies.is_backup"
    DATABASE_SEEN = "copies.seen."
    RESTORE_PAUSED = "restore.paused"
    RESTORED_AT = "restore.at"
    WRITE_PROBE = "liveness.probe"
    SERVER_PORT = "server.port"
    SERVER_KEY_FINGERPRINT = "server.key"


class Counter(Base):
    __tablename__ = "counters"

    name: Mapped[str] = mapped_column(primary_key=True)
    value: Mapped[int]


_READ = sa.select(Counter.value).where(Counter.name == sa.bindparam("name"))


def read(session: Session, key: Key, *, of: str = "") -> int:
    return session.connection().scalar(_READ, {"name": key + of}) or 0


def read_family(session: Session, key: Key) -> dict[str, int]:
    rows = session.execute(sa.select(Counter.name, Counter.value).where(Counter.name.startswith(key.value)))
    return {name.removeprefix(key): value for name, value in rows}


def write(session: Session, key: Key, value: int, *, of: str = "") -> None:
    upsert(session, Counter, ["name"], [{"name": key + of, "value": value}])


def delete(session: Session, key: Key, *, of: str = "") -> None:
    session.execute(sa.delete(Counter).where(Counter.name == key + of))


def add(session: Session, key: Key, amount: int, *, of: str = "") -> int:
    total = read(session, key, of=of) + amount
    if amount:
        write(session, key, total, of=of)
    return total


def read_time(session: Session, key: Key, *, of: str = "") -> datetime | None:
    value = read(session, key, of=of)
    return from_microseconds(value) if value else None


def write_time(session: Session, key: Key, moment: datetime | None, *, of: str = "") -> None:
    write(session, key, microseconds(moment) if moment else 0, of=of)
