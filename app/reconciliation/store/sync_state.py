"""Per-document sync state: when the API was last asked about a document, and which histories are still to fetch."""

from collections.abc import Collection
from datetime import datetime, timedelta
from enum import IntEnum

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, Session, mapped_column

from app.boldsign import statuses
from app.boldsign.facts import Environment
from app.core.store.base import Base, OnStepBack, moving, partial_index
from app.documents.store.documents import Document

_RETRY_AFTER = timedelta(minutes=30)


class FetchPriority(IntEnum):
    """Why a document's history is to be fetched. Lower values are fetched first."""

    OPENED = 1
    DIFFERENT = 2
    UNCONFIRMED = 3
    BACKFILLED = 4


class SyncState(Base):
    __tablename__ = "document_checks"
    __table_args__ = (
        partial_index("ix_document_checks_need", "environment", "need", "activity_at", where="need IS NOT NULL"),
        partial_index("ix_document_checks_judge_at", "judge_at", where="judge_at IS NOT NULL"),
    )

    document_id: Mapped[str] = mapped_column(primary_key=True)
    environment: Mapped[Environment]
    # Checksum of the list row as last seen, so that unchanged rows are skipped.
    row_checksum: Mapped[int] = mapped_column(default=0)
    activity_at: Mapped[int] = mapped_column(default=0)
    need: Mapped[int | None]
    checked_at: Mapped[datetime]
    # When a fetch last failed or found the document unreadable.
    failed_at: Mapped[datetime | None] = moving(OnStepBack.SHIFT)
    history_at: Mapped[datetime | None]
    unreadable: Mapped[bool] = mapped_column(default=False)
    # When to next review the document for missed events. A review makes no API call.
    judge_at: Mapped[datetime | None]

    @property
    def is_awaited(self) -> bool:
        return self.need == FetchPriority.OPENED


def sync_states(session: Session, document_ids: Collection[str]) -> dict[str, SyncState]:
    return {
        sync.document_id: sync
        for sync in session.scalars(sa.select(SyncState).where(SyncState.document_id.in_(document_ids)))
    }


def to_fetch(
    session: Session, environment: Environment, need: FetchPriority, *, now: datetime, limit: int
) -> list[str]:
    query = sa.select(SyncState.document_id).where(SyncState.environment == environment, SyncState.need == int(need))
    may_retry = SyncState.failed_at.is_(None) | (SyncState.failed_at < now - _RETRY_AFTER)
    return list(session.scalars(query.where(may_retry).order_by(SyncState.activity_at.desc()).limit(limit)))


def count_to_fetch(session: Session, environment: Environment, up_to: FetchPriority = FetchPriority.BACKFILLED) -> int:
    query = sa.select(sa.func.count()).where(SyncState.environment == environment, SyncState.need <= int(up_to))
    return session.scalar(query) or 0


def open_and_unchecked(session: Session, environment: Environment, *, since: datetime, limit: int) -> list[str]:
    is_stale = ~SyncState.unreadable & (SyncState.checked_at < since)
    query = (
        sa.select(Document.boldsign_id)
        .outerjoin(SyncState, SyncState.document_id == Document.boldsign_id)
        .where(Document.environment == environment, Document.status.not_in(statuses.CLOSED))
        .where(is_stale | (SyncState.document_id.is_(None) & (Document.activity_at < since)))
    )
    return list(
        session.scalars(query.order_by(sa.func.coalesce(SyncState.checked_at, Document.activity_at)).limit(limit))
    )


def unreadable_since(session: Session, environment: Environment, moment: datetime, *, limit: int) -> list[str]:
    """Unreadable documents to retry, closed ones included: an expired key gets the same 401 as a forbidden document."""
    query = sa.select(SyncState.document_id).where(
        SyncState.environment == environment, SyncState.unreadable, SyncState.failed_at < moment
    )
    return list(session.scalars(query.order_by(SyncState.failed_at).limit(limit)))


def due_for_review(session: Session, now: datetime, *, limit: int) -> list[str]:
    return list(session.scalars(sa.select(SyncState.document_id).where(SyncState.judge_at <= now).limit(limit)))


def postpone(session: Session, document_id: str, environment: Environment, *, now: datetime) -> None:
    sync = session.get(SyncState, document_id) or SyncState(document_id=document_id, environment=environment)
    sync.checked_at = sync.failed_at = now
    sync.need = sync.need and max(sync.need, int(FetchPriority.DIFFERENT))
    session.add(sync)


def unlisted_sender(session: Session, environment: Environment, *, before: datetime) -> str | None:
    """The sender of one of the newest documents that no list has shown."""
    newest = (
        sa.select(Document)
        .where(Document.environment == environment)
        .order_by(Document.id.desc())
        .limit(200)
        .subquery()
    )
    is_listed = sa.exists().where(SyncState.document_id == newest.c.boldsign_id, SyncState.row_checksum != 0)
    is_real = newest.c.status.not_in((statuses.SEND_FAILED, statuses.UNKNOWN))
    query = sa.select(newest.c.sender_email).where(~is_listed, is_real, newest.c.activity_at < before)
    sender: str | None = session.scalar(query.limit(1))
    return sender
