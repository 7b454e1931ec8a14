"""Finding and dropping old bodies and documents."""

from collections.abc import Collection, Iterator
from datetime import datetime
from itertools import product
from typing import Any, NamedTuple

import sqlalchemy as sa
from sqlalchemy.orm import QueryableAttribute, Session

from app.boldsign import statuses
from app.boldsign.facts import Environment
from app.core.store import counters
from app.core.store.base import table_of, upsert
from app.core.store.counters import Key
from app.core.store.outbox import OutboxMessage
from app.core.store.transactions import reader
from app.documents.store.documents import Document
from app.events.store.events import HAS_BODY, Delivery, Event, EventFact, unfolded_documents
from app.events.store.facts import ApiSnapshot
from app.events.store.tombstones import Tombstone
from app.forwarding.store.destinations import Attempt
from app.forwarding.store.queue import is_owed, topic_of
from app.receiving.store import rejections
from app.receiving.store.rejections import HeldBody, Rejection
from app.reconciliation.store.missed_events import MissedEvent
from app.reconciliation.store.sync_state import SyncState
from app.redaction.store.edited_bodies import EditedBody


class Cutoffs(NamedTuple):
    """Anything older than its cutoff is dropped. None keeps for ever."""

    bodies: datetime | None
    documents: datetime | None


class Due(NamedTuple):
    """One batch of documents and bodies to drop. No body is in two batches."""

    document_ids: set[str]
    # The events whose bodies are dropped, with those documents or on their own.
    event_ids: list[int]


class Candidates(NamedTuple):
    document_ids: Collection[str] = ()
    event_ids: Collection[int] = ()


def candidates(cutoffs: Cutoffs, *, documents: int, bodies: int) -> Iterator[Candidates]:
    """Batches for `due_among`, of the given sizes. Each is a fresh query, so the caller may write between them."""
    if cutoffs.bodies:
        old = sa.select(Event.id).where(HAS_BODY, Event.received_at < cutoffs.bodies)
        yield from (Candidates(event_ids=ids) for ids in _batches(old, Event.received_at, Event.id, size=bodies))
    for environment, status in product(Environment, sorted(statuses.CLOSED)) if cutoffs.documents else ():
        finished = sa.select(Document.boldsign_id).where(Document.environment == environment, Document.status == status)
        finished = finished.where(Document.created_at < cutoffs.documents, Document.activity_at < cutoffs.documents)
        yield from map(Candidates, _batches(finished, Document.created_at, Document.id, size=documents))


def due_among(session: Session, batch: Candidates, cutoffs: Cutoffs) -> Due:
    """The part of `batch` to drop. Keeps events that a destination is still owed or that are not yet folded."""
    # BoldSign's timestamp must be old too, in case our clock was behind when the event was received.
    is_old = (
        (Event.received_at < cutoffs.bodies) & (Event.created_at < cutoffs.bodies) if cutoffs.bodies else sa.false()
    )
    if not batch.document_ids:
        is_read = Event.id <= counters.read(session, Key.FOLDED_UP_TO)
        is_due = HAS_BODY & is_old & is_read & ~is_owed(session, Event.id)
        return Due(set(), _matching(session, Event.id, batch.event_ids, is_due))
    owes = sa.exists().where(EventFact.document_id == Document.boldsign_id, is_owed(session, EventFact.event_id))
    is_due = Document.status.in_(statuses.CLOSED) & (Document.activity_at < cutoffs.documents) & ~owes
    due = set(_matching(session, Document.boldsign_id, batch.document_ids, is_due)) - unfolded_documents(session)
    return Due(due, _matching(session, Event.id, _events_of(session, due), HAS_BODY & ~is_old))


def drop_bodies(session: Session, event_ids: Collection[int]) -> None:
    # Deletes and reinserts: SQLite reuses a deleted row's space, but not the space an update frees inside a page.
    events, connection = table_of(Event), session.connection()
    rows = connection.execute(events.delete().where(Event.id.in_(event_ids)).returning(events)).mappings().all()
    if rows:
        connection.execute(events.insert(), [{**row, "packed_body": b""} for row in rows])
    recovered = sa.select(Rejection.id).where(_is_copy_of(event_ids), Rejection.recovered_at.is_not(None))
    connection.execute(sa.update(HeldBody).where(HeldBody.rejection_id.in_(recovered)).values(body=b""))


def delete_history(session: Session, document_ids: Collection[str], *, quiet_since: datetime) -> None:
    event_ids = _events_of(session, document_ids)
    rejections.delete_rejections(session, session.scalars(sa.select(Rejection.id).where(_is_copy_of(event_ids))).all())
    execute = session.connection().execute
    execute(sa.delete(OutboxMessage).where(OutboxMessage.topic.in_([topic_of(one) for one in event_ids])))
    for of_event in (Attempt.event_id, EditedBody.event_id, Delivery.event_id, EventFact.event_id, Event.id):
        execute(sa.delete(of_event.class_).where(of_event.in_(event_ids)))
    for of_document in (ApiSnapshot.document_id, SyncState.document_id, MissedEvent.document_id):
        execute(sa.delete(of_document.class_).where(of_document.in_(document_ids)))
    tombstones = [{"document_id": one, "quiet_since": quiet_since} for one in document_ids]
    upsert(session, Tombstone, ["document_id"], tombstones)


def _batches(query: sa.Select[Any], *order: QueryableAttribute[Any], size: int) -> Iterator[list[Any]]:
    query = query.add_columns(*order).order_by(*order).limit(size)
    rows = reader().execute(query).all()
    while rows:
        yield [row[0] for row in rows]
        rows = reader().execute(query.where(sa.tuple_(*order) > rows[-1][1:])).all()


def _matching(
    session: Session, key: QueryableAttribute[Any], keys: Collection[Any], condition: sa.ColumnElement[bool]
) -> list[Any]:
    # The condition is a result column, because in the WHERE clause a planner may scan the condition's index instead.
    return [found for found, matches in session.execute(sa.select(key, condition).where(key.in_(keys))) if matches]


def _events_of(session: Session, document_ids: Collection[str]) -> list[int]:
    return list(session.scalars(sa.select(EventFact.event_id).where(EventFact.document_id.in_(document_ids))))


def _is_copy_of(event_ids: Collection[int]) -> sa.ColumnElement[bool]:
    return Rejection.event_id.in_(sa.select(Event.boldsign_id).where(Event.id.in_(event_ids)))
