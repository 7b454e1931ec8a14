"""The latest state of each template and sender identity. Derived from facts, like documents."""

from collections.abc import Sequence
from datetime import datetime

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, Session, mapped_column

from app.boldsign.event_types import EventGroup
from app.boldsign.facts import Environment
from app.core.store.base import Base
from app.events.store.events import Event, EventFact


class Subject(Base):
    __tablename__ = "subjects"
    __table_args__ = (sa.Index(None, "group", "environment", "has_failed", "changed_at"),)

    key: Mapped[str] = mapped_column(primary_key=True)
    group: Mapped[EventGroup]
    environment: Mapped[Environment]
    title: Mapped[str]
    status: Mapped[str]
    last_type: Mapped[str]
    error: Mapped[str]
    has_failed: Mapped[bool]
    changed_at: Mapped[datetime]


def failures_first(session: Session, group: EventGroup, environment: Environment, *, limit: int) -> Sequence[Subject]:
    query = sa.select(Subject).where(Subject.group == group, Subject.environment == environment)
    return session.scalars(query.order_by(Subject.has_failed.desc(), Subject.changed_at.desc()).limit(limit)).all()


def events_about(session: Session, key: str, *, limit: int) -> Sequence[Event]:
    query = sa.select(Event).join(EventFact, EventFact.event_id == Event.id).where(EventFact.subject == key)
    return session.scalars(query.order_by(Event.created_at.desc(), Event.id.desc()).limit(limit)).all()


def subject_keys(session: Session) -> list[str]:
    query = sa.select(EventFact.subject).distinct().where(EventFact.subject.is_not(None))
    return list(filter(None, session.scalars(query)))
