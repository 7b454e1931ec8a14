"""Incidents, open and past, and what has happened to each."""

from collections.abc import Sequence
from datetime import datetime, timedelta

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, Session, mapped_column

from app.alerting.rules.incidents import Condition, Escalation, IncidentKey, Outcome, Severity
from app.alerting.rules.kinds import IncidentKind
from app.alerting.rules.lifecycle import IncidentState, Trigger
from app.boldsign.facts import Environment
from app.boldsign.retries import DISABLE_AFTER, RETRIES_END
from app.core.rules.paging import Page
from app.core.store.base import AUTOINCREMENT, Base, OnStepBack, all_equal, moving
from app.core.store.paging import newest_first


class Incident(Base):
    __tablename__ = "incidents"
    __table_args__ = AUTOINCREMENT

    id: Mapped[int] = mapped_column(primary_key=True)
    # The fields of an `IncidentKey`.
    kind: Mapped[IncidentKind]
    webhook_id: Mapped[int | None]
    environment: Mapped[Environment | None]
    destination_id: Mapped[int | None]
    job: Mapped[str | None]
    severity: Mapped[Severity]
    opened_at: Mapped[datetime] = moving(OnStepBack.SQUEEZE)
    # The last reminder that has been due, in seconds after `since`.
    stage_seconds: Mapped[int | None]
    # The fields of a `Condition`.
    since: Mapped[datetime] = moving(OnStepBack.SQUEEZE)
    latest_at: Mapped[datetime] = moving(OnStepBack.SQUEEZE)
    cause: Mapped[str]
    detail: Mapped[str]
    fixed: Mapped[bool]
    verified_at: Mapped[datetime | None] = moving(OnStepBack.SQUEEZE, where="webhook_id IS NOT NULL")
    escalation: Mapped[Escalation]
    confirmed: Mapped[bool]
    missing: Mapped[int]
    # Cleared by worse news.
    acknowledged_at: Mapped[datetime | None]
    acknowledged_by: Mapped[str | None]
    resolved_at: Mapped[datetime | None] = moving(OnStepBack.SQUEEZE, index=True)
    outcome: Mapped[Outcome | None]
    resolution: Mapped[str | None]
    closed_by: Mapped[str | None]

    @property
    def key(self) -> IncidentKey:
        return IncidentKey._make(getattr(self, name) for name in IncidentKey._fields)

    @property
    def condition(self) -> Condition:
        return Condition._make(getattr(self, name) for name in Condition._fields)

    @condition.setter
    def condition(self, condition: Condition) -> None:
        for name, value in condition._asdict().items():
            setattr(self, name, value)

    @property
    def reached(self) -> timedelta | None:
        return None if self.stage_seconds is None else timedelta(seconds=self.stage_seconds)

    @property
    def state(self) -> IncidentState:
        if self.resolved_at:
            return IncidentState.RESOLVED
        return IncidentState.ACKNOWLEDGED if self.acknowledged_at else IncidentState.OPEN

    @property
    def retries_end_at(self) -> datetime | None:
        return self.since + RETRIES_END if self.kind is IncidentKind.DELIVERY_FAILING else None

    @property
    def disable_at(self) -> datetime | None:
        return self.since + DISABLE_AFTER if self.kind is IncidentKind.DELIVERY_FAILING else None


class Transition(Base):
    __tablename__ = "incident_transitions"

    id: Mapped[int] = mapped_column(primary_key=True)
    incident_id: Mapped[int] = mapped_column(sa.ForeignKey(Incident.id), index=True)
    at: Mapped[datetime] = moving(OnStepBack.SQUEEZE)
    trigger: Mapped[Trigger]
    # None where signwatch acted by itself.
    actor: Mapped[str | None]
    # The incident's cause at the time.
    cause: Mapped[str]


def new_incident(key: IncidentKey, condition: Condition, *, now: datetime) -> Incident:
    return Incident(**key._asdict(), **condition._asdict(), severity=Severity.WARNING, opened_at=now)


def open_incidents(session: Session) -> dict[IncidentKey, Incident]:
    query = sa.select(Incident).where(Incident.resolved_at.is_(None)).order_by(Incident.id)
    return {one.key: one for one in session.scalars(query.execution_options(populate_existing=True))}


def transitions_of(session: Session, incident_id: int) -> Sequence[Transition]:
    query = sa.select(Transition).where(Transition.incident_id == incident_id)
    return session.scalars(query.order_by(Transition.id)).all()


def last_ended(session: Session, *, by_admin: bool = False) -> dict[IncidentKey, datetime]:
    by = (Incident.kind, Incident.webhook_id, Incident.environment)
    ended = (Incident.closed_by if by_admin else Incident.resolved_at).is_not(None)
    rows = session.execute(sa.select(*by, sa.func.max(Incident.resolved_at)).where(ended).group_by(*by))
    return {IncidentKey(kind, webhook_id, environment): at for kind, webhook_id, environment, at in rows if at}


def open_since(session: Session, key: IncidentKey, since: datetime) -> Sequence[Incident]:
    """Those that are open, or have been at some time since then."""
    which = (Incident.kind == key.kind, Incident.webhook_id == key.webhook_id, Incident.environment == key.environment)
    was_open = Incident.resolved_at.is_(None) | (Incident.resolved_at >= since)
    return session.scalars(sa.select(Incident).where(*which, was_open).order_by(Incident.id)).all()


def closed_by_admin(session: Session) -> list[Incident]:
    return list(session.scalars(sa.select(Incident).where(Incident.closed_by.is_not(None))))


def newest_incidents(
    session: Session, *, environment: Environment | None, only_past: bool, cursor: str | None, limit: int
) -> Page[Incident]:
    query = sa.select(Incident).where(*all_equal((Incident.environment, environment)))
    if only_past:
        query = query.where(Incident.resolved_at.is_not(None))
    return newest_first(session, query, Incident.id, cursor=cursor, limit=limit)
