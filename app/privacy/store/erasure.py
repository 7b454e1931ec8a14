"""Erasure requests, and the queries that find bodies to search or edit."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, Session, mapped_column

from app.core.store.base import Base, as_dict
from app.core.store.outbox import OutboxMessage
from app.events.store.events import Event, EventFact
from app.forwarding.store.queue import MESSAGE_EVENT_ID, is_owed, waiting
from app.redaction.store.edited_bodies import WITHHELD, EditedBody


class Erasure(Base):
    __tablename__ = "erasures"

    id: Mapped[int] = mapped_column(primary_key=True)
    # Encrypted JSON: the address, the admin's extra phrases, then the names and numbers found. Wiped when finished.
    sealed: Mapped[str | None]
    requested_at: Mapped[datetime]
    requested_by: Mapped[str]
    finished_at: Mapped[datetime | None]
    # The encryption key changed before the erasure finished, so `sealed` could not be read.
    failed: Mapped[bool] = mapped_column(default=False)
    documents: Mapped[int] = mapped_column(default=0)
    bodies: Mapped[int] = mapped_column(default=0)
    # Events whose edit was postponed because a destination was still owed the body.
    withheld_event_ids: Mapped[list[int]] = mapped_column(sa.JSON, default=list)


def latest_erasures(session: Session, *, limit: int) -> Sequence[Erasure]:
    return session.scalars(sa.select(Erasure).order_by(Erasure.id.desc()).limit(limit)).all()


def last_id(session: Session) -> int:
    return session.scalar(sa.select(sa.func.max(Erasure.id))) or 0


def unfinished(session: Session) -> Sequence[Erasure]:
    return session.scalars(sa.select(Erasure).where(Erasure.finished_at.is_(None)).order_by(Erasure.id)).all()


def no_longer_owed(session: Session, *, limit: int) -> dict[int, str]:
    """Event id -> owner, for withheld events that no destination is owed any more."""
    query = WITHHELD.add_columns(EditedBody.owner).where(~is_owed(session, EditedBody.event_id))
    return as_dict(session.execute(query.limit(limit)))


def bodies_and_facts_after(session: Session, event_id: int, *, limit: int) -> Sequence[sa.Row[*tuple[Any, ...]]]:
    # A subquery, because PostgreSQL would run a join as a merge join that rereads the facts for every batch.
    fact = sa.select(EventFact.data).where(EventFact.event_id == Event.id).scalar_subquery()
    query = sa.select(Event.id, Event.document_id, Event.packed_body, fact)
    return session.connection().execute(query.where(Event.id > event_id).order_by(Event.id).limit(limit)).all()


def withheld_in_queue(session: Session, destination_id: int, *, before: datetime, limit: int) -> list[int]:
    """The ids of the outbox messages, queued before `before`, whose bodies are withheld."""
    query = sa.select(OutboxMessage.id).where(*waiting(destination_id), OutboxMessage.created_at < before)
    return list(session.scalars(query.where(MESSAGE_EVENT_ID.in_(WITHHELD)).limit(limit)))
