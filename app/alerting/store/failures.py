"""Queries over rejections, receiver faults and missed events, for health, incidents and charts."""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.alerting.rules.webhook_health import Miss
from app.boldsign.facts import Environment
from app.core.store.base import BigInteger, Instant, as_dict, from_microseconds
from app.events.store.events import Delivery, Event
from app.receiving.rules.rejections import ABOVE_NOISE, Evidence
from app.receiving.store.receiver_faults import ReceiverFault
from app.receiving.store.rejections import ATTEMPTS, GRADE, MAY_COUNT, PERSISTENT, Rejection
from app.reconciliation.store.missed_events import MissedEvent

_MAX_ROWS = 1000


def _select_for(
    model: type[Rejection | ReceiverFault | MissedEvent], webhook_id: object, environment: object
) -> sa.Select[*tuple[Any, ...]]:
    return sa.select(model).where(model.webhook_id == webhook_id, model.environment == environment)


_SINCE = sa.bindparam("since", type_=Instant)
_WEBHOOK = (
    sa.bindparam("webhook_id", type_=BigInteger),
    sa.bindparam("environment", type_=ReceiverFault.environment.type),
)
_FAULTS = _select_for(ReceiverFault, *_WEBHOOK).where(ReceiverFault.last_at >= _SINCE)
_MISSED = _select_for(MissedEvent, *_WEBHOOK).where(MissedEvent.at > _SINCE)
_IS_RECENT = sa.and_(sa.text(MAY_COUNT), Rejection.last_at >= _SINCE)
_IS_PERSISTENT = sa.and_(sa.text(PERSISTENT))
_REJECTED = (_IS_PERSISTENT, *(_IS_RECENT & (Rejection.evidence == grade) for grade in ABOVE_NOISE))
_ANY_FAILURE = sa.select(
    sa.or_(
        _FAULTS.exists(),
        _MISSED.exists(),
        *(_select_for(Rejection, *_WEBHOOK).where(one).exists() for one in _REJECTED),
    )
)


def _params(webhook_id: int | None, environment: Environment, since: datetime | None) -> dict[str, object]:
    return {"webhook_id": webhook_id, "environment": environment, "since": since or from_microseconds(0)}


def may_be_failing(session: Session, webhook_id: int, environment: Environment, since: datetime | None) -> bool:
    """A one-query pre-check, because every page load evaluates health and there are usually no failures."""
    return bool(session.connection().scalar(_ANY_FAILURE, _params(webhook_id, environment, since)))


def faults_since(
    session: Session, webhook_id: int, environment: Environment, since: datetime | None
) -> list[ReceiverFault]:
    query = _FAULTS.order_by(ReceiverFault.last_at).limit(100)
    return list(session.scalars(query, _params(webhook_id, environment, since)))


def misses_since(session: Session, webhook_id: int, environment: Environment, since: datetime | None) -> list[Miss]:
    rows = session.scalars(_MISSED.order_by(MissedEvent.at).limit(1000), _params(webhook_id, environment, since))
    return [Miss(row.document_id, row.type, row.at, row.found_at) for row in rows]


def possible_failures(
    session: Session, webhook_id: int | None, environment: Environment, *, since: datetime | None, limit: int
) -> list[tuple[Rejection, bool]]:
    """The oldest and the newest rows that may count against health, each with whether it is still persistent."""
    delivered_since = (
        sa.exists()
        .where(Event.boldsign_id == Rejection.event_id, Delivery.event_id == Event.id)
        .where(Delivery.webhook_id == Rejection.webhook_id, Delivery.received_at >= Rejection.last_at)
    )
    persistent = Rejection.persistent & Rejection.recovered_at.is_(None) & ~delivered_since
    # A Verify click at a mistyped URL is not a delivery: BoldSign shows the error and saves nothing.
    query = _select_for(Rejection, webhook_id, environment).where(Rejection.event_type.is_distinct_from("Verification"))
    query = query.add_columns(persistent)
    recent = query.where(_IS_RECENT).params(since=since or from_microseconds(0)).limit(limit)
    # One query per grade, so that a flood of forgeries cannot crowd out confirmed failures.
    grades = ABOVE_NOISE if webhook_id else (Evidence.CONFIRMED,)
    rows = [
        row
        for grade in grades
        for row in session.execute(recent.where(Rejection.evidence == grade).order_by(Rejection.last_at.desc()))
    ]
    if len(rows) >= limit:
        rows += session.execute(recent.where(GRADE.in_(grades)).order_by(Rejection.first_at))
    if since:
        previous = query.where(_IS_PERSISTENT, persistent, GRADE.in_([Evidence.CONFIRMED]))
        rows += session.execute(previous.order_by(Rejection.id).limit(limit))
    return list({rejection.id: (rejection, bool(is_persistent)) for rejection, is_persistent in rows}.values())


def first_attempts(session: Session, webhook_id: int | None, event_ids: Collection[str]) -> dict[str, datetime]:
    """Each event's first attempt, from which BoldSign's deadlines run. A re-signed retry has its own row."""
    query = sa.select(Rejection.event_id, sa.func.min(Rejection.first_at)).group_by(Rejection.event_id)
    return as_dict(session.execute(query.where(Rejection.webhook_id == webhook_id, Rejection.event_id.in_(event_ids))))


def attempts_since(session: Session, webhook_id: int, environment: Environment, since: datetime) -> int:
    query = sa.select(ATTEMPTS).where(Rejection.webhook_id == webhook_id, Rejection.environment == environment)
    return session.scalar(query.where(GRADE.in_(ABOVE_NOISE), Rejection.last_at >= since)) or 0


def rejections_between(
    session: Session, webhook_id: int | None, environment: Environment, start: datetime, end: datetime, *, limit: int
) -> tuple[Sequence[Rejection], int, bool]:
    """The latest row of each of the newest events, how many events there are, and whether counting stopped early."""
    during = (Rejection.webhook_id == webhook_id, Rejection.environment == environment, Rejection.last_at >= start)
    query = sa.select(Rejection.id, Rejection.event_id).where(sa.text(MAY_COUNT), *during, Rejection.first_at <= end)
    latest: dict[str | int, int] = {}
    rows = 0
    for grade in ABOVE_NOISE:
        of_grade = query.where(Rejection.evidence == grade).order_by(Rejection.last_at.desc())
        for row_id, event_id in session.connection().execute(of_grade.limit(_MAX_ROWS)).all():
            latest.setdefault(event_id or row_id, row_id)
            rows += 1
    newest = sa.select(Rejection).where(Rejection.id.in_(sorted(latest.values())[-limit:]))
    return session.scalars(newest.order_by(Rejection.id.desc())).all(), len(latest), rows >= _MAX_ROWS


def failures_since(session: Session, environment: Environment, since: datetime) -> list[tuple[datetime, datetime]]:
    refused = sa.select(Rejection.first_at, Rejection.last_at).where(
        Rejection.evidence == Evidence.CONFIRMED, Rejection.environment == environment, Rejection.last_at >= since
    )
    faulted = sa.select(ReceiverFault.first_at, ReceiverFault.last_at).where(
        ReceiverFault.environment == environment, ReceiverFault.last_at >= since
    )
    return [(first, last) for query in (refused, faulted) for first, last in session.execute(query.limit(_MAX_ROWS))]
