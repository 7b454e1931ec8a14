"""Refused deliveries, and the bodies held for them."""

from collections.abc import Collection, Sequence
from datetime import datetime

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, Session, mapped_column

from app.rules.facts import Environment
from app.rules.filters import RejectionFilter
from app.rules.paging import Page, page_of, read_cursor
from app.rules.rejections import Cause, Evidence
from app.store import counters
from app.store.base import IDS_ONLY_GROW, Base, all_equal, partial_index
from app.store.events import Delivery, Event

HELD_BYTES = "rejections.held_bytes"
NOISE_SEEN = "rejections.noise_seen"
_MAY_COUNT = "(evidence = 'confirmed' OR (evidence = 'plausible' AND paired_at IS NOT NULL))"


class Rejection(Base):
    """All attempts with the same bytes and signature, so that a forgery cannot displace the genuine body."""

    __tablename__ = "rejections"
    __table_args__ = (
        sa.Index(None, "evidence", "id"),
        sa.Index(None, "cause", "evidence", "webhook_id", "id"),
        partial_index("ix_rejections_failures", "webhook_id", "environment", "last_at", where=_MAY_COUNT),
        IDS_ONLY_GROW,
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    fingerprint: Mapped[bytes] = mapped_column(unique=True)
    # None for an unknown URL.
    webhook_id: Mapped[int | None]
    path: Mapped[str]
    cause: Mapped[Cause]
    cause_detail: Mapped[str] = mapped_column(default="")
    evidence: Mapped[Evidence]
    attempts: Mapped[int]
    first_at: Mapped[datetime]
    last_at: Mapped[datetime]
    # See `rules.health.Failure`.
    paired_at: Mapped[datetime | None]
    persistent: Mapped[bool] = mapped_column(default=False)
    recovered_at: Mapped[datetime | None]
    dismissed_at: Mapped[datetime | None]
    address: Mapped[str | None]
    # What the body claims. None of it is verified.
    event_id: Mapped[str | None] = mapped_column(index=True)
    event_type: Mapped[str | None]
    environment: Mapped[Environment]
    document_id: Mapped[str | None]
    body_size: Mapped[int]
    # This row's share of the cap on what is held.
    held_bytes: Mapped[int]
    headers: Mapped[dict[str, str]] = mapped_column(sa.JSON)


class HeldBody(Base):
    """Apart from its rejection, so that counting one more attempt does not write the body again."""

    __tablename__ = "held_bodies"

    rejection_id: Mapped[int] = mapped_column(sa.ForeignKey(Rejection.id, ondelete="CASCADE"), primary_key=True)
    signature_header: Mapped[str]
    body: Mapped[bytes]


def _conditions(wanted: RejectionFilter) -> list[sa.ColumnElement[bool]]:
    return [
        Rejection.evidence.in_(wanted.evidence),
        *all_equal(
            (Rejection.cause, wanted.cause),
            (Rejection.webhook_id, wanted.webhook_id),
            (Rejection.environment, wanted.environment),
        ),
    ]


def newest_rejections(session: Session, wanted: RejectionFilter, *, cursor: str | None, limit: int) -> Page[Rejection]:
    query = sa.select(Rejection).where(*_conditions(wanted)).order_by(Rejection.id.desc()).limit(limit + 1)
    if cursor:
        query = query.where(Rejection.id < read_cursor(cursor)[0])
    return page_of(session.scalars(query).all(), limit, lambda rejection: (rejection.id,))


def earlier_attempts(session: Session, fingerprints: Collection[bytes], event_ids: Collection[str]) -> list[Rejection]:
    """The rows with these very bytes, and the latest row for each of these events at each webhook."""
    latest = sa.select(sa.func.max(Rejection.id)).where(Rejection.event_id.in_(event_ids))
    ids = session.scalars(latest.group_by(Rejection.event_id, Rejection.webhook_id)).all()
    query = sa.select(Rejection).where(Rejection.fingerprint.in_(fingerprints) | Rejection.id.in_(ids))
    return list(session.scalars(query))


def possible_failures(
    session: Session, webhook_id: int | None, environment: Environment, *, since: datetime | None, limit: int
) -> list[tuple[Rejection, bool]]:
    """The oldest rows that may count against health, each with whether it is still persistent."""
    delivered_since = (
        sa.exists()
        .where(Event.boldsign_id == Rejection.event_id, Delivery.event_id == Event.id)
        .where(Delivery.received_at >= Rejection.last_at)
    )
    persistent = Rejection.persistent & Rejection.recovered_at.is_(None) & ~delivered_since
    query = sa.select(Rejection, persistent).where(
        sa.text(_MAY_COUNT), Rejection.webhook_id == webhook_id, Rejection.environment == environment
    )
    if since:
        query = query.where((Rejection.last_at >= since) | persistent)
    rows = session.execute(query.order_by(Rejection.last_at).limit(limit))
    return [(rejection, bool(is_persistent)) for rejection, is_persistent in rows]


def held_after(session: Session, rejection_id: int, *, limit: int) -> Sequence[Rejection]:
    query = sa.select(Rejection).where(Rejection.id > rejection_id).order_by(Rejection.id)
    return session.scalars(query.limit(limit)).all()


def oldest(session: Session, evidence: Evidence, *, limit: int) -> list[tuple[int, int]]:
    """Ids with their held bytes."""
    query = sa.select(Rejection.id, Rejection.held_bytes).where(Rejection.evidence == evidence)
    return [(row.id, row.held_bytes) for row in session.execute(query.order_by(Rejection.id).limit(limit))]


def noise_beyond(session: Session, keep: int) -> list[int]:
    query = sa.select(Rejection.id).where(Rejection.evidence == Evidence.NOISE).order_by(Rejection.id.desc())
    return list(session.scalars(query.offset(keep).limit(1000)))


def last_tried_before(session: Session, moment: datetime, *, limit: int) -> list[int]:
    return list(session.scalars(sa.select(Rejection.id).where(Rejection.last_at < moment).limit(limit)))


def delete_rejections(session: Session, ids: Collection[int]) -> None:
    if ids:
        deletion = sa.delete(Rejection).where(Rejection.id.in_(ids)).returning(Rejection.held_bytes)
        counters.add(session, HELD_BYTES, -sum(session.scalars(deletion)))
