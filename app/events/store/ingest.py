"""Writes verified deliveries, a batch at a time. This is the receiver's hot path."""

import secrets
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import NamedTuple

import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.boldsign.facts import Environment
from app.core.store.base import from_microseconds, table_of
from app.core.store.bulk import BulkInsert, ignore_conflicts
from app.events.store.events import Delivery, Event, SecretUse, Stream
from app.events.store.tombstones import is_dropped, tombstones_of


class VerifiedDelivery(NamedTuple):
    """One verified delivery with its event. Fields are named as the columns that they fill."""

    boldsign_id: str
    type: str
    environment: Environment
    # Both in microseconds, as they are stored.
    created_at: int
    received_at: int
    document_id: str | None
    webhook_id: int
    packed_body: bytes
    address: str | None
    event_header: str
    signature_header: str
    user_agent: str
    matched_slot: str
    secret_fingerprint: str


_OF_EVENT = VerifiedDelivery._fields.index("address")
_insert_events = BulkInsert(table_of(Event), VerifiedDelivery._fields[:_OF_EVENT], ignore_conflicts)
_insert_deliveries = BulkInsert(
    table_of(Delivery),
    (
        "boldsign_id",
        "webhook_id",
        "environment",
        "type",
        "received_at",
        *VerifiedDelivery._fields[_OF_EVENT:],
        "answer_ms",
    ),
    computed=lambda field: {
        "event_id": sa.select(Event.id).where(Event.boldsign_id == field("boldsign_id", sa.Text())).scalar_subquery()
    },
)
_upsert_streams = BulkInsert(
    table_of(Stream),
    ("webhook_id", "environment", "type", "first_at", "last_at"),
    lambda insert: insert.on_conflict_do_update(
        index_elements=["webhook_id", "environment", "type"],
        set_={
            "first_at": sa.func.coalesce(Stream.first_at, insert.excluded.first_at),
            "last_at": sa.func.coalesce(insert.excluded.last_at, Stream.last_at),
        },
    ),
)
_upsert_secret_uses = BulkInsert(
    table_of(SecretUse),
    ("webhook_id", "environment", "fingerprint", "slot", "first_at", "last_at"),
    lambda insert: insert.on_conflict_do_update(
        index_elements=["webhook_id", "environment", "fingerprint", "slot"],
        set_={"last_at": insert.excluded.last_at},
        where=insert.excluded.last_at > SecretUse.last_at,
    ),
)


def store_deliveries(session: Session, batch: Sequence[VerifiedDelivery], answer_ms: Sequence[int | None]) -> int:
    """An answer time of None marks a recovered delivery. Returns how many were stored, skipping tombstoned ones."""
    events, deliveries, streams, uses = [], [], {}, {}
    purged = tombstones_of(session, {one.document_id for one in batch})
    for one, milliseconds in zip(batch, answer_ms, strict=True):
        stream = (one.webhook_id, one.environment, one.type)
        if not (purged and is_dropped(one.created_at / 1e6, purged.get(one.document_id))):
            events.append(one[:_OF_EVENT])
            deliveries.append((one.boldsign_id, *stream, one.received_at, *one[_OF_EVENT:], milliseconds))
        streams[stream] = None if milliseconds is None else one.received_at
        uses[one.webhook_id, one.environment, one.secret_fingerprint, one.matched_slot] = one.received_at
    _insert_events(session, events)
    _insert_deliveries(session, deliveries)
    _upsert_streams(session, [(*key, at, at) for key, at in streams.items()])
    _upsert_secret_uses(session, [(*key, at, at) for key, at in uses.items()])
    return len(events)


def correct_answer_time(session: Session, delivery: VerifiedDelivery, answer_ms: int) -> None:
    event_id = sa.select(Event.id).where(Event.boldsign_id == delivery.boldsign_id).scalar_subquery()
    this_one = (Delivery.event_id == event_id, Delivery.received_at == from_microseconds(delivery.received_at))
    session.execute(sa.update(Delivery).where(*this_one).values(answer_ms=answer_ms))


def store_and_delete_samples(session: Session, sizes: Sequence[int]) -> None:
    """Needs the rights and the space that deliveries of these sizes would, and leaves nothing, not even a used id."""
    connection, now = session.connection(), datetime.now(UTC)
    for number, size in enumerate(sizes, 1):
        common = {"id": -number, "type": "", "environment": Environment.LIVE, "webhook_id": 0, "received_at": now}
        event = {"boldsign_id": secrets.token_hex(), "created_at": now, "packed_body": secrets.token_bytes(size)}
        connection.execute(table_of(Event).insert(), common | event)
        headers = dict.fromkeys(VerifiedDelivery._fields[_OF_EVENT:], "")
        connection.execute(table_of(Delivery).insert(), {**common, **headers, "event_id": -number})
    for model in (Stream, SecretUse):
        connection.execute(sa.update(model).where(sa.false()).values(last_at=now))
    for table in (table_of(Delivery), table_of(Event)):
        connection.execute(table.delete().where(table.c.id < 0))
