"""Rejected deliveries, and the bodies held for them."""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Any, NamedTuple

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, Session, mapped_column

from app.boldsign.facts import Environment
from app.core.rules.paging import Page
from app.core.store import counters
from app.core.store.base import AUTOINCREMENT, Base, OnStepBack, all_equal, moving, partial_index
from app.core.store.counters import Key
from app.core.store.paging import newest_first
from app.receiving.rules.filters import RejectionFilter
from app.receiving.rules.rejections import ABOVE_NOISE, Cause, Evidence

MAY_COUNT = "(evidence = 'confirmed' OR (evidence = 'plausible' AND paired_at IS NOT NULL))"
PERSISTENT = "persistent = TRUE AND recovered_at IS NULL"
# Evicted first: bodies far over BoldSign's usual few kilobytes, not shaped like an event, or already recovered.
_EXPENDABLE = "held_bytes > 0 AND (held_bytes > 32768 OR event_type IS NULL OR recovered_at IS NOT NULL)"


class Rejection(Base):
    """One row per distinct path, body and signature, so that a forgery cannot displace the genuine body."""

    __tablename__ = "rejections"
    __table_args__ = (
        sa.Index(None, "evidence", "id"),
        sa.Index(None, "event_id", "webhook_id", "first_at"),
        sa.Index(None, "cause", "evidence", "webhook_id", "id"),
        partial_index("ix_rejections_latest", "webhook_id", "environment", "evidence", "last_at", where=MAY_COUNT),
        partial_index("ix_rejections_earliest", "webhook_id", "environment", "first_at", "last_at", where=MAY_COUNT),
        partial_index("ix_rejections_persistent", "webhook_id", "environment", "id", where=PERSISTENT),
        partial_index("ix_rejections_expendable", "evidence", "held_bytes", where=_EXPENDABLE),
        # A covering index for `groups`, since an outage can leave tens of thousands of rows.
        sa.Index(
            "ix_rejections_totals",
            *"webhook_id environment cause evidence last_at first_at attempts recovered_at id".split(),
        ),
        AUTOINCREMENT,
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
    first_at: Mapped[datetime] = moving(OnStepBack.SQUEEZE)
    last_at: Mapped[datetime] = moving(OnStepBack.SQUEEZE)
    # `paired_at` and `persistent` are explained in `app.alerting.rules.webhook_health.Failure`.
    paired_at: Mapped[datetime | None] = moving(OnStepBack.SQUEEZE)
    persistent: Mapped[bool] = mapped_column(default=False)
    recovered_at: Mapped[datetime | None]
    dismissed_at: Mapped[datetime | None]
    # The value of `evidence` before the dismissal.
    dismissed_evidence: Mapped[Evidence | None]
    address: Mapped[str | None]
    # The next four columns come from the unverified body.
    event_id: Mapped[str | None]
    event_type: Mapped[str | None]
    environment: Mapped[Environment]
    document_id: Mapped[str | None]
    body_size: Mapped[int]
    # Bytes charged against `quarantine.MAX_HELD_BYTES`. Zero for a noise sample.
    held_bytes: Mapped[int]
    headers: Mapped[dict[str, str]] = mapped_column(sa.JSON)

    def confirm(self) -> None:
        """Stronger evidence overrides a dismissal, unless the admin dismissed it knowing that."""
        if self.held_bytes and self.dismissed_evidence is not Evidence.CONFIRMED:
            self.evidence, self.dismissed_at, self.dismissed_evidence = Evidence.CONFIRMED, None, None


class HeldBody(Base):
    """A rejection's body, in its own table so that counting another attempt does not rewrite it."""

    __tablename__ = "held_bodies"

    rejection_id: Mapped[int] = mapped_column(sa.ForeignKey(Rejection.id, ondelete="CASCADE"), primary_key=True)
    signature_header: Mapped[str]
    body: Mapped[bytes]
    # True once an erasure has changed the body, which can then never verify.
    edited: Mapped[bool] = mapped_column(default=False)


# PostgreSQL would sum big integers into a decimal.
ATTEMPTS = sa.cast(sa.func.sum(Rejection.attempts), sa.BigInteger)
# `evidence` with a cast, which stops SQLite from choosing the index on that column.
GRADE = sa.cast(Rejection.evidence, sa.Text)


def _conditions(filters: RejectionFilter) -> list[sa.ColumnElement[bool]]:
    chosen = all_equal(
        (Rejection.evidence, filters.evidence),
        (Rejection.cause, filters.cause),
        (Rejection.webhook_id, filters.webhook),
        (Rejection.environment, filters.environment),
    )
    return chosen if filters.evidence or filters.noise else [*chosen, GRADE.in_(ABOVE_NOISE)]


def newest_rejections(session: Session, filters: RejectionFilter, *, cursor: str | None, limit: int) -> Page[Rejection]:
    query = sa.select(Rejection).where(*_conditions(filters))
    return newest_first(session, query, Rejection.id, cursor=cursor, limit=limit)


def earlier_attempts(session: Session, fingerprints: Collection[bytes], event_ids: Collection[str]) -> list[Rejection]:
    """The rows with these fingerprints, and the latest row for each of these events at each webhook."""
    latest = sa.select(sa.func.max(Rejection.id)).where(Rejection.event_id.in_(event_ids))
    ids = session.scalars(latest.group_by(Rejection.event_id, Rejection.webhook_id)).all()
    query = sa.select(Rejection).where(Rejection.fingerprint.in_(fingerprints) | Rejection.id.in_(ids))
    return list(session.scalars(query))


class RejectionGroup(NamedTuple):
    webhook_id: int | None
    environment: Environment
    cause: Cause
    rows: int
    attempts: int
    recovered: int
    # Rows that are neither confirmed, noise nor recovered.
    unconfirmed: int
    newest_id: int
    first_at: datetime
    last_at: datetime


def groups(session: Session, filters: RejectionFilter) -> list[RejectionGroup]:
    by = (Rejection.webhook_id, Rejection.environment, Rejection.cause)
    last_at = sa.func.max(Rejection.last_at)
    unconfirmed = sa.func.count().filter(Rejection.evidence == Evidence.PLAUSIBLE, Rejection.recovered_at.is_(None))
    counts = (sa.func.count(), ATTEMPTS, sa.func.count(Rejection.recovered_at), unconfirmed)
    columns: list[Any] = [*by, *counts, sa.func.max(Rejection.id), sa.func.min(Rejection.first_at), last_at]
    query = sa.select(*columns).where(*_conditions(filters))
    return [RejectionGroup._make(row) for row in session.execute(query.group_by(*by).order_by(last_at.desc()))]


def unrecovered(session: Session, webhook_id: int, *, cursor: str | None, limit: int) -> Page[Rejection]:
    query = sa.select(Rejection).where(*_conditions(RejectionFilter(webhook=webhook_id, noise=False)))
    query = query.where(Rejection.recovered_at.is_(None))
    return newest_first(session, query, Rejection.id, cursor=cursor, limit=limit)


def dismiss(session: Session, newest: Rejection, *, group: Evidence | None, at: datetime) -> int:
    """Dismisses `newest` and its retries or, with `group`, that grade's rows in the same group up to `newest`."""
    if group:
        which = [Rejection.cause == newest.cause, Rejection.environment == newest.environment]
        which.append(Rejection.id <= newest.id)
    elif newest.event_id:
        # Matches the size too, because a forgery can claim a real event's id.
        which = [Rejection.event_id == newest.event_id, Rejection.body_size == newest.body_size]
    else:
        which = [Rejection.id == newest.id]
    grades = ABOVE_NOISE if not group and newest.evidence is Evidence.CONFIRMED else (group or Evidence.PLAUSIBLE,)
    update = sa.update(Rejection).where(*which, Rejection.webhook_id == newest.webhook_id)
    update = update.where(Rejection.evidence.in_(grades), Rejection.recovered_at.is_(None))
    dismissed = update.values(evidence=Evidence.NOISE, dismissed_evidence=Rejection.evidence, dismissed_at=at)
    return session.connection().execute(dismissed).rowcount


def latest_unconfirmed(session: Session, *, limit: int) -> list[sa.Row[int, str | None, Environment, datetime | None]]:
    """The newest rows that name a document and are plausible, and as many that were until they were dismissed."""
    query = sa.select(Rejection.id, Rejection.document_id, Rejection.environment, Rejection.paired_at)
    query = query.where(Rejection.document_id.is_not(None)).order_by(Rejection.id.desc()).limit(limit)
    dismissed = (Rejection.evidence == Evidence.NOISE) & (Rejection.dismissed_evidence == Evidence.PLAUSIBLE)
    return [
        row
        for which in (Rejection.evidence == Evidence.PLAUSIBLE, dismissed)
        for row in session.execute(query.where(which))
    ]


def held_after(session: Session, rejection_id: int, *, limit: int) -> Sequence[Rejection]:
    query = sa.select(Rejection).where(Rejection.id > rejection_id).order_by(Rejection.id)
    return session.scalars(query.limit(limit)).all()


def held_bodies_after(session: Session, rejection_id: int, *, limit: int) -> Sequence[sa.Row[int, bytes]]:
    query = sa.select(HeldBody.rejection_id, HeldBody.body).where(HeldBody.rejection_id > rejection_id)
    return session.execute(query.order_by(HeldBody.rejection_id).limit(limit)).all()


def first_to_evict(session: Session, *, latest_kept: int, limit: int) -> Sequence[sa.Row[int, int]]:
    """(id, held bytes) of the next rows to evict: weakest evidence first, and within a grade expendable rows first."""
    held = sa.select(Rejection.id, Rejection.held_bytes).where(Rejection.held_bytes > 0)
    noise, plausible, confirmed = (
        held.where(Rejection.evidence == grade) for grade in (Evidence.NOISE, Evidence.PLAUSIBLE, Evidence.CONFIRMED)
    )
    unconfirmed_noise = noise.where(Rejection.dismissed_evidence.is_distinct_from(Evidence.CONFIRMED))
    tiers = (
        _expendable(unconfirmed_noise),
        _expendable(plausible),
        unconfirmed_noise.order_by(Rejection.id),
        # Newest first, so a flood of forgeries evicts itself. The latest rows are spared so they can raise an alert.
        plausible.order_by(Rejection.id.desc()).offset(latest_kept),
        plausible.order_by(Rejection.id.desc()),
        noise.order_by(Rejection.id),
        _expendable(confirmed),
        confirmed.order_by(Rejection.id),
    )
    return next(filter(None, (session.execute(tier.limit(limit)).all() for tier in tiers)), [])


def _expendable(held: sa.Select[int, int]) -> sa.Select[int, int]:
    return held.where(sa.text(_EXPENDABLE)).order_by(Rejection.held_bytes.desc())


def samples_beyond(session: Session, keep: int) -> list[int]:
    """Ids of noise samples beyond the newest `keep`. Dismissed rows are held whole and are not samples."""
    query = sa.select(Rejection.id).where(Rejection.evidence == Evidence.NOISE, Rejection.held_bytes == 0)
    return list(session.scalars(query.order_by(Rejection.id.desc()).offset(keep).limit(1000)))


def last_tried_before(session: Session, moment: datetime, *, limit: int) -> list[int]:
    return list(session.scalars(sa.select(Rejection.id).where(Rejection.last_at < moment).limit(limit)))


def delete_rejections(session: Session, ids: Collection[int]) -> None:
    if ids:
        deletion = sa.delete(Rejection).where(Rejection.id.in_(ids)).returning(Rejection.held_bytes)
        counters.add(session, Key.HELD_BYTES, -sum(session.scalars(deletion)))
