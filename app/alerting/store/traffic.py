"""Queries over a webhook's delivery traffic. Timings exclude recovered deliveries, which BoldSign saw fail."""

from collections.abc import Sequence
from datetime import datetime

import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.boldsign.facts import Environment
from app.events.rules.filters import EventFilter
from app.events.store.events import Delivery, Event, newest_events

_HOUR_IN_MICROSECONDS = 3_600_000_000


def _answered(webhook_id: int, environment: Environment) -> list[sa.ColumnElement[bool]]:
    return [Delivery.webhook_id == webhook_id, Delivery.environment == environment, Delivery.answer_ms.is_not(None)]


def hourly_edges(session: Session, webhook_id: int, environment: Environment, since: datetime) -> list[datetime]:
    """The first and last delivery of each hour, in order, which is enough to find every long gap."""
    hour = sa.type_coerce(Delivery.received_at, sa.BigInteger) // sa.literal_column(
        str(_HOUR_IN_MICROSECONDS), sa.BigInteger
    )
    query = sa.select(sa.func.min(Delivery.received_at), sa.func.max(Delivery.received_at))
    query = query.where(*_answered(webhook_id, environment), Delivery.received_at >= since).group_by(hour)
    return sorted(at for row in session.execute(query) for at in row)


def latest_events(session: Session, webhook_id: int, environment: Environment, *, limit: int) -> Sequence[Event]:
    return newest_events(session, EventFilter(environment=environment, webhook=webhook_id), limit=limit).items


def latest_response_times(
    session: Session, webhook_id: int, environment: Environment, *, limit: int
) -> list[tuple[datetime, int]]:
    """When each delivery of the latest events came, and how many milliseconds its answer took."""
    ids = [event.id for event in latest_events(session, webhook_id, environment, limit=limit)]
    # Filters by webhook in Python: in SQL, the planner may scan the webhook's whole index.
    rows = session.scalars(sa.select(Delivery).where(Delivery.event_id.in_(ids)).order_by(Delivery.id))
    return [
        (row.received_at, row.answer_ms) for row in rows if row.webhook_id == webhook_id and row.answer_ms is not None
    ]


def latest_address(session: Session) -> str | None:
    return session.scalar(sa.select(Delivery.address).order_by(Delivery.id.desc()).limit(1))
