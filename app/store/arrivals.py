"""Writes verified deliveries, a batch at a time. This is the receiver's hot path."""

from collections.abc import Sequence
from datetime import datetime
from functools import cache
from typing import Any, NamedTuple

import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.rules.facts import Environment
from app.store.base import Instant, dialect_of, insert_into, microseconds, table_of
from app.store.bulk import execute_many
from app.store.events import Delivery, Event, SecretUse, Stream


class Arrival(NamedTuple):
    """One verified delivery with its event. Fields are named as the columns that they fill."""

    boldsign_id: str
    type: str
    environment: Environment
    created_at: datetime
    received_at: datetime
    document_id: str | None
    webhook_id: int
    packed_body: bytes
    address: str | None
    event_header: str
    signature_header: str
    user_agent: str
    matched_slot: str
    secret_fingerprint: str


def store_arrivals(session: Session, arrivals: Sequence[Arrival], answer_ms: Sequence[int | None]) -> None:
    """An answer time of None marks a recovered delivery."""
    events, deliveries, streams, uses = _statements(dialect_of(session))
    rows: list[dict[str, Any]] = []
    latest: dict[tuple[int, Environment, str], dict[str, Any]] = {}
    used: dict[tuple[int, Environment, str, str], dict[str, Any]] = {}
    for arrival, milliseconds in zip(arrivals, answer_ms, strict=True):
        row = arrival._asdict()
        row["environment"] = str(arrival.environment)
        row["created_at"] = microseconds(arrival.created_at)
        row["received_at"] = received_at = microseconds(arrival.received_at)
        row["answer_ms"] = milliseconds
        row["first_at"] = row["last_at"] = None if milliseconds is None else received_at
        rows.append(row)
        latest[arrival.webhook_id, arrival.environment, arrival.type] = row
        used[arrival.webhook_id, arrival.environment, arrival.secret_fingerprint, arrival.matched_slot] = row
    connection = session.connection()
    execute_many(connection, events, rows)
    execute_many(connection, deliveries, rows)
    execute_many(connection, streams, list(latest.values()))
    execute_many(connection, uses, list(used.values()))


def correct_answer_time(session: Session, arrival: Arrival, answer_ms: int) -> None:
    event_id = sa.select(Event.id).where(Event.boldsign_id == arrival.boldsign_id).scalar_subquery()
    delivery = sa.update(Delivery).where(Delivery.event_id == event_id, Delivery.received_at == arrival.received_at)
    session.execute(delivery.values(answer_ms=answer_ms))


@cache
def _statements(dialect: str) -> tuple[sa.Insert, ...]:
    def parameters(model: type[Event | Delivery | Stream]) -> dict[str, Any]:
        columns = table_of(model).columns
        return {c.name: sa.bindparam(c.name, type_=c.type) for c in columns if c.name not in ("id", "event_id")}

    event_id = sa.select(Event.id).where(Event.boldsign_id == sa.bindparam("boldsign_id")).scalar_subquery()
    stream = insert_into(Stream, dialect).values(parameters(Stream))
    at = sa.bindparam("received_at", type_=Instant)
    use = insert_into(SecretUse, dialect).values(
        webhook_id=sa.bindparam("webhook_id"),
        environment=sa.bindparam("environment"),
        fingerprint=sa.bindparam("secret_fingerprint"),
        slot=sa.bindparam("matched_slot"),
        first_at=at,
        last_at=at,
    )
    return (
        insert_into(Event, dialect).inline().values(parameters(Event)).on_conflict_do_nothing(),
        insert_into(Delivery, dialect).inline().values({**parameters(Delivery), "event_id": event_id}),
        stream.on_conflict_do_update(
            index_elements=["webhook_id", "environment", "type"],
            set_={
                "first_at": sa.func.coalesce(Stream.first_at, stream.excluded.first_at),
                "last_at": sa.func.coalesce(stream.excluded.last_at, Stream.last_at),
            },
        ),
        use.on_conflict_do_update(
            index_elements=["webhook_id", "environment", "fingerprint", "slot"],
            set_={"last_at": use.excluded.last_at},
            where=use.excluded.last_at > SecretUse.last_at,
        ),
    )
