"""Destinations, and each attempt to send to them."""

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, Session, mapped_column

from app.core.rules.paging import Page
from app.core.store.base import AUTOINCREMENT, Base, OnStepBack, moving
from app.core.store.paging import newest_first
from app.forwarding.rules.destinations import REPLY_KEPT, is_accepted


class Destination(Base):
    __tablename__ = "destinations"
    # Ids must not be reused, because the id names the destination's outbox queue.
    __table_args__ = AUTOINCREMENT

    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(unique=True)
    # Scheme, host and port. The full URL can hold a credential, so it is encrypted in `sealed` with headers and secret.
    shown_url: Mapped[str]
    sealed: Mapped[str]
    # An empty `webhook_ids` or `types` matches all.
    webhook_ids: Mapped[list[int]] = mapped_column(sa.JSON)
    types: Mapped[list[str]] = mapped_column(sa.JSON)
    environments: Mapped[list[str]] = mapped_column(sa.JSON)
    timeout_seconds: Mapped[int]
    per_second: Mapped[int | None]
    retry_days: Mapped[int]
    paused: Mapped[bool] = mapped_column(default=False)
    # The id of the last delivery considered for this destination's queue.
    queued_up_to: Mapped[int]
    failures: Mapped[int] = mapped_column(default=0)
    failing_since: Mapped[datetime | None] = moving(OnStepBack.SHIFT)
    unreachable: Mapped[bool] = mapped_column(default=False)
    not_before: Mapped[datetime | None] = moving(OnStepBack.SHIFT)


class Attempt(Base):
    __tablename__ = "forward_attempts"
    __table_args__ = (sa.Index(None, "destination_id", "id"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    destination_id: Mapped[int] = mapped_column(sa.ForeignKey(Destination.id, ondelete="CASCADE"))
    event_id: Mapped[int] = mapped_column(index=True)
    at: Mapped[datetime] = mapped_column(index=True)
    status: Mapped[int | None]
    # None until the result is known, and permanently if signwatch stopped mid-attempt.
    duration_ms: Mapped[int | None]
    reply: Mapped[str] = mapped_column(default="")

    @property
    def accepted(self) -> bool:
        return is_accepted(self.status)

    @property
    def is_reply_cut(self) -> bool:
        return len(self.reply) >= REPLY_KEPT - 1


_HAS_REPLY = Attempt.status.is_not(None) & (Attempt.reply != "")
_ANY = sa.select(Destination.id).limit(1)


def has_destinations(session: Session) -> bool:
    return session.connection().scalar(_ANY) is not None


def all_destinations(session: Session) -> Sequence[Destination]:
    query = sa.select(Destination).order_by(Destination.id)
    return session.scalars(query.execution_options(populate_existing=True)).all()


def replies_to(session: Session, event_ids: Collection[int]) -> Sequence[Attempt]:
    """The attempts at these events that hold a reply body from the destination."""
    return session.scalars(sa.select(Attempt).where(Attempt.event_id.in_(event_ids), _HAS_REPLY)).all()


def replies_after(session: Session, attempt_id: int, *, limit: int) -> Sequence[sa.Row[int, int, str]]:
    query = sa.select(Attempt.id, Attempt.event_id, Attempt.reply).where(Attempt.id > attempt_id)
    return session.execute(query.order_by(Attempt.id).limit(limit)).all()


def save_replies(session: Session, replies: Mapping[int, str]) -> None:
    for attempt_id, reply in replies.items():
        session.execute(sa.update(Attempt).where(Attempt.id == attempt_id).values(reply=reply))


def latest_attempts(session: Session, destination_id: int, *, cursor: str | None = None, limit: int) -> Page[Attempt]:
    query = sa.select(Attempt).where(Attempt.destination_id == destination_id)
    return newest_first(session, query, Attempt.id, cursor=cursor, limit=limit)


def delete_attempts_before(session: Session, moment: datetime, *, limit: int) -> int:
    old = sa.select(Attempt.id).where(Attempt.at < moment).limit(limit)
    return session.connection().execute(sa.delete(Attempt).where(Attempt.id.in_(old))).rowcount
