"""Queries over rejections, receiver faults and missed events, for health, incidents and charts."""

from collections.abc import Collection, Sequence
from datetime import datetime, timedelta
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.alerting.rules.webhook_health import MOST_MISSES, Miss
from app.boldsign.facts import Environment
from app.core.store.base import BigInteger, Instant, from_microseconds
from app.events.store.events import Delivery, Event
from app.receiving.rules.rejections import ABOVE_NOISE, Cause, Evidence
from app.receiving.store.receiver_faults import ReceiverFault
from app.receiving.store.rejections import ATTEMPTS, GRADE, MAY_COUNT, PERSISTENT, Rejection
from app.reconciliation.store.missed_events import MissedEvent

_MAX_ROWS = 1000
# BoldSign sends an event to each of its webhooks at about the same time.
_SAME_SENDING = timedelta(seconds=20)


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
# The bound on the id makes SQLite prefer the partial index to the one with every rejection of the webhook.
_IS_PERSISTENT = sa.and_(sa.text(PERSISTENT), Rejection.id > sa.literal_column("0"))
_REJECTED = (_IS_PERSISTENT, *(_IS_RECENT & (Rejection.evidence == grade) for grade in ABOVE_NOISE))
_ITS_DELIVERIES = (Event.boldsign_id == Rejection.event_id, Delivery.event_id == Event.id)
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
    """The newest, first."""
    query = _MISSED.with_only_columns(MissedEvent.document_id, MissedEvent.type, MissedEvent.at, MissedEvent.found_at)
    query = query.order_by(MissedEvent.at.desc()).limit(MOST_MISSES)
    return [Miss._make(row) for row in session.execute(query, _params(webhook_id, environment, since))]


def first_miss_since(
    session: Session, webhook_id: int, environment: Environment, since: datetime | None
) -> datetime | None:
    query = _MISSED.with_only_columns(sa.func.min(MissedEvent.at))
    return session.scalar(query, _params(webhook_id, environment, since))


def possible_failures(
    session: Session, webhook_id: int | None, environment: Environment, *, since: datetime | None, limit: int
) -> list[tuple[Rejection, bool]]:
    """The oldest and the newest rows that may count against health, each with whether it is still persistent."""
    # Once swapped URLs are put right, the event verifies at the other webhook.
    at_its_webhook = (Delivery.webhook_id == Rejection.webhook_id) | (Rejection.cause == Cause.OTHER_WEBHOOKS_SECRET)
    delivered_since = sa.exists().where(*_ITS_DELIVERIES, at_its_webhook, Delivery.received_at >= Rejection.last_at)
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


def attempts_by_event(
    session: Session, webhook_id: int | None, event_ids: Collection[str]
) -> dict[str | None, tuple[datetime, int]]:
    """Each event's first attempt and its number of attempts, since a re-signed retry has a row of its own."""
    query = sa.select(Rejection.event_id, sa.func.min(Rejection.first_at), ATTEMPTS).group_by(Rejection.event_id)
    rows = session.execute(query.where(Rejection.webhook_id == webhook_id, Rejection.event_id.in_(event_ids)))
    return {event_id: (first_at, attempts) for event_id, first_at, attempts in rows}


def delivered_later(session: Session, rejection_ids: Collection[int]) -> datetime | None:
    """When one of these rejections' events last came, by a retry or resend, to a webhook that had not had it."""
    query = sa.select(sa.func.max(Rejection.last_at), sa.func.min(Delivery.received_at))
    query = query.where(*_ITS_DELIVERIES, Rejection.id.in_(rejection_ids)).group_by(Rejection.id, Delivery.webhook_id)
    return max((at for last_at, at in session.execute(query) if at > last_at + _SAME_SENDING), default=None)


def first_at_paths(session: Session, environment: Environment, paths: Collection[str]) -> datetime | None:
    """The first confirmed request that the log has for any of these unknown URLs."""
    query = _select_for(Rejection, None, environment).with_only_columns(sa.func.min(Rejection.first_at))
    return session.scalar(query.where(Rejection.evidence == Evidence.CONFIRMED, Rejection.path.in_(paths)))


def attempts_since(session: Session, webhook_id: int, environment: Environment, since: datetime) -> int:
    query = sa.select(ATTEMPTS).where(Rejection.webhook_id == webhook_id, Rejection.environment == environment)
    return session.scalar(query.where(GRADE.in_(ABOVE_NOISE), Rejection.last_at >= since)) or 0


def rejections_between(
    session: Session, webhook_id: int | None, environment: Environment, grade: Evidence, start: datetime, end: datetime
) -> tuple[Sequence[sa.Row[int, str | None, str | None, str | None, datetime]], bool]:
    """The newest rows of one grade, and whether there are more."""
    during = (Rejection.webhook_id == webhook_id, Rejection.environment == environment, Rejection.last_at >= start)
    query = sa.select(Rejection.id, Rejection.event_id, Rejection.event_type, Rejection.document_id, Rejection.last_at)
    query = query.where(sa.text(MAY_COUNT), *during, Rejection.first_at <= end, Rejection.evidence == grade)
    rows = session.execute(query.order_by(Rejection.last_at.desc()).limit(_MAX_ROWS)).all()
    return rows, len(rows) == _MAX_ROWS


def stored_among(session: Session, event_ids: Collection[str]) -> set[str]:
    return set(session.scalars(sa.select(Event.boldsign_id).where(Event.boldsign_id.in_(event_ids))))


def failures_since(session: Session, environment: Environment, since: datetime) -> list[tuple[datetime, datetime]]:
    refused = sa.select(Rejection.first_at, Rejection.last_at).where(
        Rejection.evidence == Evidence.CONFIRMED, Rejection.environment == environment, Rejection.last_at >= since
    )
    faulted = sa.select(ReceiverFault.first_at, ReceiverFault.last_at).where(
        ReceiverFault.environment == environment, ReceiverFault.last_at >= since
    )
    return [(first, last) for query in (refused, faulted) for first, last in session.execute(query.limit(_MAX_ROWS))]
