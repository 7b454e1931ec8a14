"""Events as they were received, and each delivery of them."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, Session, mapped_column

from app.boldsign.facts import Environment
from app.core.rules.paging import Page, cursor_id
from app.core.store import counters
from app.core.store.base import AUTOINCREMENT, Base, OnStepBack, all_equal, as_dict, moving, partial_index
from app.core.store.counters import Key
from app.core.store.paging import newest_first
from app.events.rules.filters import EventFilter


class Event(Base):
    __tablename__ = "events"
    __table_args__ = (
        sa.Index(None, "environment", "id"),
        partial_index("ix_events_with_body", "received_at", "id", where="length(packed_body) > 0"),
        AUTOINCREMENT,
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    boldsign_id: Mapped[str] = mapped_column(unique=True)
    type: Mapped[str]
    environment: Mapped[Environment]
    # BoldSign's time, or ours where the body gives none.
    created_at: Mapped[datetime]
    received_at: Mapped[datetime]
    # Indexed on `EventFact` instead: updating a randomly ordered index is the slowest part of storing an event.
    document_id: Mapped[str | None]
    # The webhook that first delivered the event.
    webhook_id: Mapped[int]
    # Empty once retention has dropped the body.
    packed_body: Mapped[bytes] = mapped_column(deferred=True)


# The zero is spelled as in the partial index, or SQLite would not use it.
HAS_BODY = sa.func.length(Event.packed_body) > sa.literal_column("0")


class EventFact(Base):
    """The encoded `Fact` parsed from an event's body."""

    __tablename__ = "event_facts"
    __table_args__ = (partial_index("ix_event_facts_subject", "subject", where="subject IS NOT NULL"),)

    event_id: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    document_id: Mapped[str | None] = mapped_column(index=True)
    # The key of the template or sender identity that the event is about.
    subject: Mapped[str | None]
    data: Mapped[bytes]


class Delivery(Base):
    __tablename__ = "deliveries"
    __table_args__ = (sa.Index(None, "webhook_id", "environment", "type", "event_id"), AUTOINCREMENT)

    id: Mapped[int] = mapped_column(primary_key=True)
    event_id: Mapped[int] = mapped_column(index=True)
    webhook_id: Mapped[int]
    # Copied from the event, so that one index serves every mix of filters.
    environment: Mapped[Environment]
    type: Mapped[str]
    received_at: Mapped[datetime]
    address: Mapped[str | None]
    event_header: Mapped[str]
    signature_header: Mapped[str]
    user_agent: Mapped[str]
    matched_slot: Mapped[str]
    secret_fingerprint: Mapped[str]
    # None for a delivery that was refused at the time and recovered later.
    answer_ms: Mapped[int | None]


class Stream(Base):
    """One event type as one webhook delivers it in one environment. A few dozen rows sum up all deliveries."""

    __tablename__ = "streams"

    webhook_id: Mapped[int] = mapped_column(primary_key=True)
    environment: Mapped[Environment] = mapped_column(primary_key=True)
    type: Mapped[str] = mapped_column(primary_key=True)
    # None while the stream has only recovered deliveries, which do not prove that BoldSign gets a 200.
    first_at: Mapped[datetime | None] = moving(OnStepBack.SQUEEZE)
    last_at: Mapped[datetime | None] = moving(OnStepBack.SQUEEZE)


class SecretUse(Base):
    """When each secret has verified deliveries, as BoldSign's current secret (`s0`) or its outgoing one (`s1`)."""

    __tablename__ = "secret_uses"

    webhook_id: Mapped[int] = mapped_column(primary_key=True)
    environment: Mapped[Environment] = mapped_column(primary_key=True)
    fingerprint: Mapped[str] = mapped_column(primary_key=True)
    slot: Mapped[str] = mapped_column(primary_key=True)
    first_at: Mapped[datetime] = moving(OnStepBack.SQUEEZE)
    last_at: Mapped[datetime] = moving(OnStepBack.SQUEEZE)


def find_event(session: Session, boldsign_id: str) -> Event | None:
    return session.scalar(sa.select(Event).where(Event.boldsign_id == boldsign_id))


def last_event_id(session: Session) -> int:
    return session.connection().scalar(_LAST_ID) or 0


_LAST_ID = sa.select(sa.func.max(Event.id))


def last_delivery_id(session: Session) -> int:
    return session.scalar(sa.select(sa.func.max(Delivery.id))) or 0


def received_from(session: Session, event_id: int) -> datetime | None:
    """When the first event with at least this id arrived."""
    return session.connection().scalar(_RECEIVED_FROM, {"id": event_id})


_RECEIVED_FROM = sa.select(Event.received_at).where(Event.id >= sa.bindparam("id")).order_by(Event.id).limit(1)


def unfolded_documents(session: Session) -> set[str | None]:
    return set(session.scalars(sa.select(Event.document_id).where(Event.id > counters.read(session, Key.FOLDED_UP_TO))))


def events_by_id(session: Session, event_ids: Sequence[int]) -> dict[int, Event]:
    return {event.id: event for event in session.scalars(sa.select(Event).where(Event.id.in_(event_ids)))}


def bodies_of(session: Session, event_ids: Sequence[int]) -> dict[int, tuple[str, bytes]]:
    """The type and packed body of each event that still has one."""
    rows = session.execute(sa.select(Event.id, Event.type, Event.packed_body).where(Event.id.in_(event_ids), HAS_BODY))
    return {event_id: (event_type, packed) for event_id, event_type, packed in rows}


def deliveries_of(session: Session, event_id: int, *, limit: int) -> Sequence[Delivery]:
    query = sa.select(Delivery).where(Delivery.event_id == event_id)
    return session.scalars(query.order_by(Delivery.id.desc()).limit(limit)).all()


def deliveries_after(session: Session, delivery_id: int, *, limit: int) -> Sequence[Delivery]:
    return session.scalars(
        sa.select(Delivery).where(Delivery.id > delivery_id).order_by(Delivery.id).limit(limit)
    ).all()


def delivery_counts(session: Session, event_ids: Sequence[int]) -> dict[int, int]:
    query = sa.select(Delivery.event_id, sa.func.count()).where(Delivery.event_id.in_(event_ids))
    return as_dict(session.execute(query.group_by(Delivery.event_id)))


StreamRow = sa.Row[*tuple[Any, ...]]


def all_streams(session: Session) -> Sequence[StreamRow]:
    return session.connection().execute(_STREAMS).all()


_STREAMS = sa.select(Stream)


def secret_uses(session: Session) -> Sequence[SecretUse]:
    return session.scalars(sa.select(SecretUse)).all()


def last_verified(session: Session) -> dict[tuple[int, Environment], datetime]:
    latest: dict[tuple[int, Environment], datetime] = {}
    for stream in all_streams(session):
        if stream.last_at:
            key = (stream.webhook_id, stream.environment)
            latest[key] = max(stream.last_at, latest.get(key, stream.last_at))
    return latest


def newest_events(
    session: Session, filters: EventFilter, *, cursor: str | None = None, above: int = 0, limit: int
) -> Page[Event]:
    query = sa.select(Event).where(Event.id > above)
    if filters.document_id:
        query = query.where(Event.id.in_(_ids_of_document(session, filters)))
    elif filters.type or filters.group or filters.webhook is not None:
        bounds = {"above": above, "below": cursor_id(cursor), "limit": limit + 1}
        query = query.where(Event.id.in_(_newest_ids(session, filters, bounds)))
    else:
        query = query.where(*all_equal((Event.environment, filters.environment)))
    return newest_first(session, query, Event.id, cursor=cursor, limit=limit)


def _ids_of_document(session: Session, filters: EventFilter) -> list[int]:
    """Runs as a separate query, because in a combined one the planner may scan the much larger environment index."""
    read = sa.select(EventFact.event_id).where(EventFact.document_id == filters.document_id)
    unread = sa.select(Event.id).where(
        Event.id > counters.read(session, Key.FOLDED_UP_TO), Event.document_id == filters.document_id
    )
    query = sa.select(Delivery.event_id, Delivery.webhook_id, Delivery.environment, Delivery.type)
    rows = session.execute(query.where(Delivery.event_id.in_(session.scalars(read.union_all(unread)).all())))
    return list({row.event_id for row in rows if filters.matches(row.webhook_id, row.environment, row.type)})


_NEWEST_IN_STREAM = (
    sa.select(Delivery.event_id)
    .distinct()
    .where(
        Delivery.webhook_id == sa.bindparam("webhook_id"),
        Delivery.environment == sa.bindparam("environment"),
        Delivery.type == sa.bindparam("type"),
        Delivery.event_id > sa.bindparam("above"),
        Delivery.event_id < sa.bindparam("below"),
    )
    .order_by(Delivery.event_id.desc())
    .limit(sa.bindparam("limit"))
)


def _newest_ids(session: Session, filters: EventFilter, bounds: dict[str, int]) -> list[int]:
    """Merges the head of each matching stream, so that a rare filter costs no more than a common one."""
    ids: list[int] = []
    for stream in all_streams(session):
        if filters.matches(stream.webhook_id, stream.environment, stream.type):
            found = session.connection().scalars(_NEWEST_IN_STREAM, {**stream._asdict(), **bounds})
            ids = sorted({*ids, *found}, reverse=True)[: bounds["limit"]]
            if len(ids) == bounds["limit"]:
                bounds = {**bounds, "above": ids[-1]}
    return ids
