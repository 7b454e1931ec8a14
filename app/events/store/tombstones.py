from collections.abc import Collection
from datetime import datetime

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, Session, mapped_column

from app.core.store.base import Base, as_dict


class Tombstone(Base):
    """Stops a resend or reconciliation from restoring a dropped document, or reporting its events as missed."""

    __tablename__ = "purged_documents"

    document_id: Mapped[str] = mapped_column(primary_key=True)
    # Activity up to this time was dropped. Later activity is stored as usual.
    quiet_since: Mapped[datetime]


_ANY = sa.select(Tombstone.document_id).limit(1)


def tombstones_of(session: Session, document_ids: Collection[str | None]) -> dict[str | None, datetime]:
    # Runs for every batch of deliveries, so the usual case of an empty table must be cheap.
    if session.connection().scalar(_ANY) is None:
        return {}
    query = sa.select(Tombstone.document_id, Tombstone.quiet_since)
    return as_dict(session.execute(query.where(Tombstone.document_id.in_(document_ids))))


def is_dropped(activity_at: float | None, quiet_since: datetime | None) -> bool:
    """Whether an activity, in Unix seconds, is part of the history that was dropped."""
    return quiet_since is not None and (activity_at or 0) <= quiet_since.timestamp()
