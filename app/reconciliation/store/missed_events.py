"""The table of events that a webhook missed, and the delivery queries used to detect them."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import datetime

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, Session, mapped_column

from app.boldsign.facts import Environment
from app.core.rules.paging import Page
from app.core.store.base import Base
from app.core.store.paging import newest_first
from app.events.store.events import Delivery, Event, EventFact


class MissedEvent(Base):
    __tablename__ = "missed_events"
    __table_args__ = (sa.Index(None, "webhook_id", "environment", "at"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    document_id: Mapped[str] = mapped_column(index=True)
    webhook_id: Mapped[int]
    environment: Mapped[Environment]
    type: Mapped[str]
    at: Mapped[datetime] = mapped_column(index=True)
    found_at: Mapped[datetime]


def delivered_events(session: Session, document_ids: Collection[str]) -> dict[tuple[str | None, int], set[str]]:
    """Event ids, by document and by the webhook that delivered them."""
    query = (
        sa.select(EventFact.document_id, Delivery.webhook_id, Event.boldsign_id)
        .join(Event, Event.id == EventFact.event_id)
        .join(Delivery, Delivery.event_id == Event.id)
        .where(EventFact.document_id.in_(document_ids))
    )
    found = defaultdict(set)
    for document_id, webhook_id, event_id in session.execute(query):
        found[document_id, webhook_id].add(event_id)
    return found


def missed_of(session: Session, document_ids: Collection[str]) -> Sequence[MissedEvent]:
    return session.scalars(sa.select(MissedEvent).where(MissedEvent.document_id.in_(document_ids))).all()


def latest_missed(session: Session, *, cursor: str | None = None, limit: int) -> Page[MissedEvent]:
    return newest_first(session, sa.select(MissedEvent), MissedEvent.id, cursor=cursor, limit=limit)


def count_missed(session: Session) -> int:
    return session.scalar(sa.select(sa.func.count(MissedEvent.id))) or 0


def redelivered_documents(session: Session, after: int, up_to: int) -> list[str]:
    """Ids of documents that have missed events and a delivery with an id in (`after`, `up_to`]."""
    delivered = sa.select(Event.document_id).join(Delivery, Delivery.event_id == Event.id)
    delivered = delivered.where(Delivery.id > after, Delivery.id <= up_to)
    return list(
        session.scalars(sa.select(MissedEvent.document_id).distinct().where(MissedEvent.document_id.in_(delivered)))
    )


def delete_of_type(session: Session, webhook_id: int, environment: Environment, event_type: str) -> int:
    which = (MissedEvent.webhook_id == webhook_id, MissedEvent.environment == environment)
    return session.connection().execute(sa.delete(MissedEvent).where(*which, MissedEvent.type == event_type)).rowcount
