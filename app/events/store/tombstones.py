"""The documents that retention has dropped, so that they stay dropped."""

from collections.abc import Collection
from datetime import datetime

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, Session, mapped_column

from app.core.store.base import Base, as_dict


class Tombstone(Base):
    """Keeps a resend or reconciliation from bringing it back, and its events from being called missed."""

    __tablename__ = "purged_documents"

    document_id: Mapped[str] = mapped_column(primary_key=True)
    # It had had no activity since. Anything later is news.
    quiet_since: Mapped[datetime]


_ANY = sa.select(Tombstone.document_id).limit(1)


def tombstones_of(session: Session, document_ids: Collection[str | None]) -> dict[str | None, datetime]:
    # Asked for every batch of deliveries, so the usual answer, none, has to be cheap.
    if session.connection().scalar(_ANY) is None:
        return {}
    query = sa.select(Tombstone.document_id, Tombstone.quiet_since)
    return as_dict(session.execute(query.where(Tombstone.document_id.in_(document_ids))))


def is_dropped(activity_at: float | None, quiet_since: datetime | None) -> bool:
    """Whether an activity, in Unix seconds, is part of the history that was dropped."""
    return quiet_since is not None and (activity_at or 0) <= quiet_since.timestamp()
