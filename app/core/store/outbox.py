"""The outbox: outgoing messages and their outcomes. Each queue is sent in order, independently of the others."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, Session, mapped_column

from app.core.store.base import AUTOINCREMENT, Base, OnStepBack, count_where, moving, partial_index, table_of

GIVEN_UP = "finished_at IS NOT NULL AND problem != ''"
_WAITING = "finished_at IS NULL"


class OutboxMessage(Base):
    __tablename__ = "outbox"
    __table_args__ = (
        partial_index("ix_outbox_waiting", "carrier", "queue", "id", where=_WAITING),
        partial_index("ix_outbox_given_up", "carrier", "queue", "id", where=GIVEN_UP),
        AUTOINCREMENT,
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    # `carrier` is the feature that sends the message; `queue` identifies the recipient within that feature.
    carrier: Mapped[str]
    queue: Mapped[str]
    # What the message is about, such as `incident 7`.
    topic: Mapped[str] = mapped_column(index=True)
    payload: Mapped[dict[str, Any]] = mapped_column(sa.JSON)
    created_at: Mapped[datetime] = moving(OnStepBack.SQUEEZE, where=_WAITING)
    attempts: Mapped[int] = mapped_column(default=0)
    next_attempt_at: Mapped[datetime | None] = moving(OnStepBack.SHIFT, where=_WAITING)
    # When the message was sent, or given up if `problem` is set.
    finished_at: Mapped[datetime | None]
    problem: Mapped[str] = mapped_column(default="")


def is_due(now: datetime) -> sa.ColumnElement[bool]:
    return OutboxMessage.next_attempt_at.is_(None) | (OutboxMessage.next_attempt_at <= now)


def queue_heads(
    session: Session, carrier: str, queue: str | None = None, *, due_at: datetime | None = None
) -> Sequence[OutboxMessage]:
    """The oldest waiting message of each queue. With `due_at`, only those that are due by then."""
    firsts = sa.select(sa.func.min(OutboxMessage.id)).where(sa.text(_WAITING), OutboxMessage.carrier == carrier)
    if queue:
        firsts = firsts.where(OutboxMessage.queue == queue)
    query = sa.select(OutboxMessage).where(
        OutboxMessage.id.in_(firsts.group_by(OutboxMessage.queue)), is_due(due_at) if due_at else sa.true()
    )
    return session.scalars(query.execution_options(populate_existing=True)).all()


def count_waiting(session: Session, carrier: str) -> int:
    return count_where(session, sa.text(_WAITING), OutboxMessage.carrier == carrier)


def by_topic(session: Session, topic: str) -> Sequence[OutboxMessage]:
    query = sa.select(OutboxMessage).where(OutboxMessage.topic == topic).order_by(OutboxMessage.id)
    return session.scalars(query).all()


def last_tried(session: Session, carrier: str) -> dict[str, OutboxMessage]:
    tried = sa.select(sa.func.max(OutboxMessage.id)).where(OutboxMessage.carrier == carrier, OutboxMessage.attempts > 0)
    query = sa.select(OutboxMessage).where(OutboxMessage.id.in_(tried.group_by(OutboxMessage.queue)))
    return {message.queue: message for message in session.scalars(query)}


def retry_now(session: Session, carrier: str, queue: str) -> None:
    waiting = sa.update(OutboxMessage).where(
        sa.text(_WAITING), OutboxMessage.carrier == carrier, OutboxMessage.queue == queue
    )
    session.connection().execute(waiting.values(next_attempt_at=None))


def delete_behind_head(session: Session, carrier: str, queue: str, topic: str) -> None:
    """Deletes a topic's waiting messages, except one at the head of the queue, which a sender may have in hand."""
    for head in queue_heads(session, carrier, queue):
        which = (OutboxMessage.topic == topic, OutboxMessage.queue == queue, OutboxMessage.id > head.id)
        session.connection().execute(sa.delete(OutboxMessage).where(sa.text(_WAITING), *which))


def move_to_back(session: Session, message: OutboxMessage) -> None:
    """A queue is in the order of its ids, so the message is saved again under a new one."""
    fields = {column.key: getattr(message, column.key) for column in table_of(OutboxMessage).c if column.key != "id"}
    session.delete(message)
    session.add(OutboxMessage(**fields))
