"""Destinations, their share of the outbox, and each attempt."""

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, QueryableAttribute, Session, mapped_column

from app.core.store.base import IDS_ONLY_GROW, Base, BigInteger
from app.core.store.outbox import GIVEN_UP, Parcel
from app.events.store.events import Delivery, Event
from app.forwarding.rules.destinations import is_accepted

CARRIER = "forward"


class Destination(Base):
    __tablename__ = "destinations"
    # Its id names its queue in the outbox.
    __table_args__ = IDS_ONLY_GROW

    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(unique=True)
    # Scheme and host alone. The whole URL can hold a credential, so it is sealed with the headers and secret.
    shown_url: Mapped[str]
    sealed: Mapped[str]
    # Empty for all.
    webhook_ids: Mapped[list[int]] = mapped_column(sa.JSON)
    types: Mapped[list[str]] = mapped_column(sa.JSON)
    environments: Mapped[list[str]] = mapped_column(sa.JSON)
    timeout_seconds: Mapped[int]
    per_second: Mapped[int | None]
    retry_days: Mapped[int]
    paused: Mapped[bool] = mapped_column(default=False)
    # The last delivery that has been considered for it.
    queued_up_to: Mapped[int]
    failures: Mapped[int] = mapped_column(default=0)
    failing_since: Mapped[datetime | None]
    unreachable: Mapped[bool] = mapped_column(default=False)
    not_before: Mapped[datetime | None]


class Attempt(Base):
    __tablename__ = "forward_attempts"
    __table_args__ = (sa.Index(None, "destination_id", "id"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    destination_id: Mapped[int] = mapped_column(sa.ForeignKey(Destination.id, ondelete="CASCADE"))
    event_id: Mapped[int] = mapped_column(index=True)
    at: Mapped[datetime] = mapped_column(index=True)
    status: Mapped[int | None]
    # None until the result is known, and for good if signwatch stopped first.
    duration_ms: Mapped[int | None]
    reply: Mapped[str] = mapped_column(default="")

    @property
    def accepted(self) -> bool:
        return is_accepted(self.status)


_HAS_REPLY = Attempt.status.is_not(None) & (Attempt.reply != "")
_TOPIC = "event "
# Null for a notification.
PARCEL_EVENT_ID = sa.cast(Parcel.payload["event_id"].as_string(), BigInteger)


def topic_of(event_id: int) -> str:
    return f"{_TOPIC}{event_id}"


_ANY = sa.select(Destination.id).limit(1)


def has_destinations(session: Session) -> bool:
    return session.connection().scalar(_ANY) is not None


def all_destinations(session: Session) -> Sequence[Destination]:
    return session.scalars(
        sa.select(Destination).order_by(Destination.id).execution_options(populate_existing=True)
    ).all()


def matching_deliveries(
    session: Session, destination: Destination, *conditions: sa.ColumnElement[bool], limit: int
) -> Sequence[sa.Row[int, int, int, str]]:
    query = sa.select(Delivery.id, Delivery.event_id, Delivery.webhook_id, Delivery.secret_fingerprint)
    return session.execute(query.where(*matches(destination), *conditions).order_by(Delivery.id).limit(limit)).all()


def matches(destination: Destination) -> list[sa.ColumnElement[bool]]:
    chosen = (
        (Delivery.environment, destination.environments),
        (Delivery.webhook_id, destination.webhook_ids),
        (Delivery.type, destination.types),
    )
    return [column.in_(values) for column, values in chosen if values]


def count_events(session: Session, destination: Destination, *conditions: sa.ColumnElement[bool]) -> int:
    return (
        session.scalar(sa.select(sa.func.count(Delivery.event_id.distinct())).where(*matches(destination), *conditions))
        or 0
    )


def parcels_for(session: Session, event_ids: Collection[int]) -> list[Parcel]:
    """In every destination's queue."""
    query = sa.select(Parcel).where(Parcel.topic.in_([topic_of(one) for one in event_ids]))
    return list(session.scalars(query.execution_options(populate_existing=True)))


def is_owed(session: Session, event_id: QueryableAttribute[int]) -> sa.ColumnElement[bool]:
    """It waits in a queue, or has yet to be considered for one."""
    if not has_destinations(session):
        return sa.false()
    considered = sa.select(sa.func.min(Destination.queued_up_to)).scalar_subquery()
    is_unseen = sa.exists().where(Delivery.event_id == event_id, Delivery.id + 0 > considered)
    topic = sa.literal(_TOPIC) + sa.cast(event_id, sa.Text)
    is_queued = sa.exists().where(Parcel.topic == topic, Parcel.finished_at.is_(None))
    return is_unseen.correlate_except(Delivery) | is_queued.correlate_except(Parcel)


def owed_among(session: Session, event_ids: Collection[int]) -> set[int]:
    return set(session.scalars(sa.select(Event.id).where(Event.id.in_(event_ids), is_owed(session, Event.id))))


def replies_to(session: Session, event_ids: Collection[int]) -> Sequence[Attempt]:
    """The attempts that hold a destination's own words."""
    return session.scalars(sa.select(Attempt).where(Attempt.event_id.in_(event_ids), _HAS_REPLY)).all()


def replies_after(session: Session, attempt_id: int, *, limit: int) -> Sequence[sa.Row[int, int, str]]:
    query = sa.select(Attempt.id, Attempt.event_id, Attempt.reply).where(Attempt.id > attempt_id)
    return session.execute(query.order_by(Attempt.id).limit(limit)).all()


def save_replies(session: Session, replies: Mapping[int, str]) -> None:
    for attempt_id, reply in replies.items():
        session.execute(sa.update(Attempt).where(Attempt.id == attempt_id).values(reply=reply))


def in_queue(destination_id: int) -> list[sa.ColumnElement[bool]]:
    return [Parcel.carrier == CARRIER, Parcel.queue == str(destination_id)]


def waiting(destination_id: int) -> list[sa.ColumnElement[bool]]:
    return [*in_queue(destination_id), Parcel.finished_at.is_(None)]


def failed(destination_id: int) -> list[sa.ColumnElement[bool]]:
    # Spelled as in the partial index, or SQLite would not use it.
    return [*in_queue(destination_id), sa.and_(sa.text(GIVEN_UP))]


def due_parcels(
    session: Session, destination_id: int, *, now: datetime, too_far: datetime, least_tried_first: bool, limit: int
) -> Sequence[Parcel]:
    is_due = Parcel.next_attempt_at.is_(None) | (Parcel.next_attempt_at <= now) | (Parcel.next_attempt_at > too_far)
    query = sa.select(Parcel).where(*waiting(destination_id), is_due)
    query = query.order_by(Parcel.attempts, Parcel.id) if least_tried_first else query.order_by(Parcel.id)
    return session.scalars(query.limit(limit)).all()


def count_parcels(session: Session, conditions: list[sa.ColumnElement[bool]]) -> tuple[int, datetime | None]:
    """How many, and when the first of them was queued."""
    first = sa.select(Parcel.created_at).where(*conditions).order_by(Parcel.id).limit(1)
    return session.scalar(sa.select(sa.func.count()).where(*conditions)) or 0, session.scalar(first)


def change_parcels(session: Session, conditions: list[sa.ColumnElement[bool]], **values: object) -> None:
    session.connection().execute(sa.update(Parcel).where(*conditions).values(**values))


def delete_destination(session: Session, destination: Destination) -> None:
    session.execute(sa.delete(Parcel).where(*in_queue(destination.id)))
    session.delete(destination)


def latest_attempts(
    session: Session, destination_id: int, *, below: int | None = None, limit: int
) -> Sequence[Attempt]:
    query = sa.select(Attempt).where(Attempt.destination_id == destination_id, Attempt.id < (below or 2**62))
    return session.scalars(query.order_by(Attempt.id.desc()).limit(limit)).all()


def delete_attempts_before(session: Session, moment: datetime, *, limit: int) -> int:
    old = sa.select(Attempt.id).where(Attempt.at < moment).limit(limit)
    return session.connection().execute(sa.delete(Attempt).where(Attempt.id.in_(old))).rowcount
