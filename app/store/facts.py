"""Facts: what has been read from each event, and from the API."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, Session, mapped_column

from app.rules.facts import Environment, Fact, decode_fact, encode_fact
from app.store.base import Base, upsert
from app.store.events import Event, EventFact


class ApiSnapshot(Base):
    """The latest list row and the latest full reply for a document."""

    __tablename__ = "api_snapshots"

    document_id: Mapped[str] = mapped_column(primary_key=True)
    kind: Mapped[str] = mapped_column(primary_key=True)
    data: Mapped[bytes]


class RawEvent(NamedTuple):
    id: int
    boldsign_id: str
    type: str
    environment: Environment
    created_at: datetime
    document_id: str | None
    webhook_id: int
    packed_body: bytes


_EVENTS_AFTER = (
    sa.select(*(getattr(Event, name) for name in RawEvent._fields))
    .where(Event.id > sa.bindparam("after"))
    .order_by(Event.id)
    .limit(sa.bindparam("limit"))
)
_IDS = sa.bindparam("ids", expanding=True, type_=sa.Text)
_OF_DOCUMENTS: sa.CompoundSelect[str | None, bytes] = sa.union_all(
    sa.select(EventFact.document_id, EventFact.data).where(EventFact.document_id.in_(_IDS)),
    sa.select(ApiSnapshot.document_id, ApiSnapshot.data).where(ApiSnapshot.document_id.in_(_IDS)),
)


def events_after(session: Session, event_id: int, *, limit: int) -> list[RawEvent]:
    return list(map(RawEvent._make, session.connection().execute(_EVENTS_AFTER, {"after": event_id, "limit": limit})))


def save_facts(session: Session, events: Sequence[RawEvent], facts: Mapping[int, Fact]) -> None:
    rows = [{"event_id": e.id, "document_id": e.document_id, "data": encode_fact(facts[e.id])} for e in events]
    upsert(session, EventFact, ["event_id"], rows)


def save_snapshots(session: Session, facts: Mapping[str, Fact]) -> None:
    rows = [{"document_id": owner, "kind": fact.id, "data": encode_fact(fact)} for owner, fact in facts.items()]
    upsert(session, ApiSnapshot, ["document_id", "kind"], rows)


def facts_of_events(session: Session, event_ids: Collection[int]) -> dict[int, Fact]:
    query = sa.select(EventFact.event_id, EventFact.data).where(EventFact.event_id.in_(event_ids))
    return {event_id: decode_fact(data) for event_id, data in session.execute(query)}


def facts_of_documents(session: Session, document_ids: Collection[str]) -> dict[str, list[Fact]]:
    facts: dict[Any, list[Fact]] = defaultdict(list)
    for document_id, data in session.connection().execute(_OF_DOCUMENTS, {"ids": list(document_ids)}):
        facts[document_id].append(decode_fact(data))
    return dict(facts)


def document_ids_after(session: Session, after: str, *, limit: int) -> list[str]:
    heads = [
        sa.select(column).distinct().where(column > after).order_by(column).limit(limit).subquery()
        for column in (EventFact.document_id, ApiSnapshot.document_id)
    ]
    return list(session.scalars(sa.union(*map(sa.select, heads)).order_by("document_id").limit(limit)))
