"""What has been read from each event."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple

import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.rules.facts import Environment, Fact, decode_fact, encode_fact
from app.store.base import upsert
from app.store.events import Event, EventFact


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
_OF_DOCUMENTS = sa.select(EventFact.document_id, EventFact.data).where(
    EventFact.document_id.in_(sa.bindparam("ids", expanding=True))
)


def events_after(session: Session, event_id: int, *, limit: int) -> list[RawEvent]:
    return list(map(RawEvent._make, session.connection().execute(_EVENTS_AFTER, {"after": event_id, "limit": limit})))


def save_facts(session: Session, events: Sequence[RawEvent], facts: Mapping[int, Fact]) -> None:
    rows = [{"event_id": e.id, "document_id": e.document_id, "data": encode_fact(facts[e.id])} for e in events]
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
    query = sa.select(EventFact.document_id).distinct().where(EventFact.document_id > after)
    return list(filter(None, session.scalars(query.order_by(EventFact.document_id).limit(limit))))
