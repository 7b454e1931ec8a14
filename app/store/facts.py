"""What has been read from each event."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from datetime import datetime
from typing import Any, NamedTuple

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, Session, mapped_column

from app.rules.facts import Environment, Fact, decode_fact, encode_fact
from app.store.base import Base, upsert
from app.store.events import Event

# The counter that holds the id of the last event to have been read.
READ_UP_TO = "timelines.read_up_to"


class EventFact(Base):
    __tablename__ = "event_facts"

    event_id: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    data: Mapped[bytes]


class RawEvent(NamedTuple):
    id: int
    boldsign_id: str
    type: str
    environment: Environment
    created_at: datetime
    document_id: str | None
    packed_body: bytes


_EVENTS_AFTER = (
    sa.select(*(getattr(Event, name) for name in RawEvent._fields))
    .where(Event.id > sa.bindparam("after"))
    .order_by(Event.id)
    .limit(sa.bindparam("limit"))
)
_OF_DOCUMENTS = (
    sa.select(Event.document_id, EventFact.data)
    .join(EventFact, EventFact.event_id == Event.id)
    .where(Event.document_id.in_(sa.bindparam("ids", expanding=True)))
)


def events_after(session: Session, event_id: int, *, limit: int) -> list[RawEvent]:
    return list(map(RawEvent._make, session.connection().execute(_EVENTS_AFTER, {"after": event_id, "limit": limit})))


def save_facts(session: Session, facts: Mapping[int, Fact]) -> None:
    rows = [{"event_id": event_id, "data": encode_fact(fact)} for event_id, fact in facts.items()]
    upsert(session, EventFact, ["event_id"], rows)


def facts_of_events(session: Session, event_ids: Collection[int]) -> dict[int, Fact]:
    query = sa.select(EventFact.event_id, EventFact.data).where(EventFact.event_id.in_(event_ids))
    return {event_id: decode_fact(data) for event_id, data in session.execute(query)}


def facts_of_documents(session: Session, document_ids: Collection[str]) -> dict[str, list[Fact]]:
    facts: dict[Any, list[Fact]] = defaultdict(list)
    for document_id, data in session.connection().execute(_OF_DOCUMENTS, {"ids": list(document_ids)}):
        facts[document_id].append(decode_fact(data))
    return dict(facts)


def document_ids_after(session: Session, after: str, *, limit: int) -> list[str]:
    query = sa.select(Event.document_id).distinct().where(Event.document_id > after)
    return list(session.scalars(query.order_by(Event.document_id).limit(limit)))
