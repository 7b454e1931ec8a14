"""Moves stored times after the clock has been set back."""

from datetime import datetime, timedelta

import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.alerting.store.incidents import Incident
from app.core.store.base import Base, microseconds
from app.core.store.outbox import Parcel
from app.events.store.events import SecretUse, Stream
from app.forwarding.store.destinations import Destination
from app.receiving.store.receiver_faults import Lapse
from app.receiving.store.rejections import Rejection
from app.reconciliation.store.runs import ApiCall

# Health and incidents go by the order of these. Events and deliveries are history, and keep their times.
_EVIDENCE: dict[type[Base], tuple[str, ...]] = {
    Stream: ("first_at", "last_at"),
    SecretUse: ("first_at", "last_at"),
    Rejection: ("first_at", "last_at", "paired_at"),
    Lapse: ("first_at", "last_at"),
    Incident: ("opened_at", "since", "latest_at", "verified_at", "resolved_at"),
}


def squeeze_evidence(session: Session, *, after: datetime, span: timedelta, into: datetime) -> None:
    """Moves the times of a span into about one second. They keep their order, and equal ones stay equal."""
    for model, names in _EVIDENCE.items():
        for name in names:
            column = getattr(model, name)
            moved = microseconds(into) + (_number(column) - microseconds(after)) // int(span.total_seconds())
            update = sa.update(model).where(column > after).values({name: moved})
            if column is Incident.verified_at:
                # Without a webhook it mirrors reconciliation's last success, which does not move.
                update = update.where(Incident.webhook_id.is_not(None))
            session.connection().execute(update)


def shorten_waits(session: Session, by: timedelta, *, now: datetime) -> None:
    """Retries, probes and the API's hourly count then end when they would have if the clock had not moved."""
    for column in (Parcel.next_attempt_at, Destination.not_before, Destination.failing_since, ApiCall.at):
        update = sa.update(column.class_).values({column: _number(column) - by // timedelta(microseconds=1)})
        which = Parcel.finished_at.is_(None) if column.class_ is Parcel else sa.true()
        session.connection().execute(update.where(which))
    queued_ahead = sa.update(Parcel).where(Parcel.finished_at.is_(None), Parcel.created_at > now)
    session.connection().execute(queued_ahead.values(created_at=now))


def _number(column: sa.SQLColumnExpression[datetime | None]) -> sa.ColumnElement[int]:
    return sa.type_coerce(column, sa.BigInteger)
