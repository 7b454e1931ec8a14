"""Stores and loads the facts parsed from events and from API replies."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, Session, mapped_column

from app.boldsign.facts import Environment, Fact, decode_fact, encode_fact
from app.core.store.base import Base, as_dict, table_of, upsert
from app.core.store.bulk import BulkInsert
from app.events.rules.subjects import subject_key
from app.events.store.events import HAS_BODY, Event, EventFact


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


_save_facts = BulkInsert(
    table_of(EventFact),
    ("event_id", "document_id", "subject", "data"),
    lambda insert: insert.on_conflict_do_update(
        index_elements=["event_id"], set_={"subject": insert.excluded.subject, "data": insert.excluded.data}
    ),
)


def save_facts(session: Session, events: Sequence[RawEvent], facts: Mapping[int, Fact]) -> None:
    _save_facts(session, [(e.id, e.document_id, subject_key(facts[e.id]), encode_fact(facts[e.id])) for e in events])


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


def owners_between(session: Session, after: int, up_to: int) -> tuple[list[str], set[str]]:
    """The owners of the events in this id range: document ids in event order, and template or sender identity keys."""
    query = sa.select(EventFact.document_id, EventFact.subject).where(EventFact.event_id.between(after + 1, up_to))
    rows = session.connection().execute(query.order_by(EventFact.event_id)).all()
    return list(dict.fromkeys(one for one, _ in rows if one)), {key for _, key in rows if key}


def events_of_owners(session: Session, owners: Collection[str]) -> dict[int, str]:
    """Maps event id to owner, for the parsed events of these documents, templates or sender identities."""
    queries = (
        sa.select(EventFact.event_id, by).where(by.in_(owners)) for by in (EventFact.subject, EventFact.document_id)
    )
    return as_dict(row for query in queries for row in session.execute(query))


def ids_of_events(session: Session, boldsign_ids: Collection[str]) -> list[int]:
    return list(session.scalars(sa.select(Event.id).where(Event.boldsign_id.in_(boldsign_ids)))) if boldsign_ids else []


def owners_by_event(session: Session, event_ids: Collection[int]) -> dict[int, str]:
    owner = sa.func.coalesce(Event.document_id, EventFact.subject, Event.boldsign_id)
    query = sa.select(Event.id, owner).outerjoin(EventFact, EventFact.event_id == Event.id)
    return as_dict(session.execute(query.where(Event.id.in_(event_ids)))) if event_ids else {}


def replace_facts(session: Session, facts: Mapping[int, Fact]) -> None:
    if facts:
        session.execute(
            sa.update(EventFact), [{"event_id": key, "data": encode_fact(fact)} for key, fact in facts.items()]
        )


def snapshots_of(session: Session, document_ids: Collection[str]) -> list[tuple[str, Fact]]:
    query = sa.select(ApiSnapshot.document_id, ApiSnapshot.data).where(ApiSnapshot.document_id.in_(document_ids))
    return [(document_id, decode_fact(data)) for document_id, data in session.execute(query)]


def snapshots_after(session: Session, last: tuple[str, str], *, limit: int) -> Sequence[sa.Row[str, str, bytes]]:
    key = (ApiSnapshot.document_id, ApiSnapshot.kind)
    query = sa.select(*key, ApiSnapshot.data).where(sa.tuple_(*key) > last).order_by(*key).limit(limit)
    return session.execute(query).all()


def with_bodies(session: Session, events: Sequence[RawEvent]) -> list[RawEvent]:
    kept = set(session.scalars(sa.select(Event.id).where(Event.id.in_([event.id for event in events]), HAS_BODY)))
    return [event for event in events if event.id in kept]


def facts_of_subjects(session: Session, keys: Collection[str]) -> dict[str, list[Fact]]:
    facts: dict[str, list[Fact]] = {}
    for key, data in session.execute(sa.select(EventFact.subject, EventFact.data).where(EventFact.subject.in_(keys))):
        facts.setdefault(str(key), []).append(decode_fact(data))
    return facts
