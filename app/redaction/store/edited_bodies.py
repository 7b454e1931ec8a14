"""Which bodies an erasure has edited, and which it is withholding until they have been forwarded."""

from collections.abc import Collection
from datetime import datetime

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, Session, mapped_column

from app.core.store.base import Base, dialect_of, insert_into, partial_index, upsert
from app.events.store.events import HAS_BODY, Event


class EditedBody(Base):
    __tablename__ = "edited_bodies"
    __table_args__ = (partial_index("ix_edited_bodies_waiting", "event_id", where="edited_at IS NULL"),)

    event_id: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    owner: Mapped[str]
    # None while the body is withheld: kept as received for a destination, and shown to nobody.
    edited_at: Mapped[datetime | None]


def withhold(session: Session, owners: dict[int, str]) -> None:
    if rows := [{"event_id": event_id, "owner": owner} for event_id, owner in owners.items()]:
        session.connection().execute(insert_into(EditedBody, dialect_of(session)).on_conflict_do_nothing(), rows)


WITHHELD = sa.select(EditedBody.event_id).where(EditedBody.edited_at.is_(None))


def withheld_ids(session: Session, *, limit: int | None = None) -> set[int]:
    return set(session.scalars(WITHHELD.limit(limit)))


def save_edit(session: Session, event_id: int, owner: str, packed_body: bytes, *, now: datetime) -> None:
    session.connection().execute(sa.update(Event).where(Event.id == event_id).values(packed_body=packed_body))
    upsert(session, EditedBody, ["event_id"], [{"event_id": event_id, "owner": owner, "edited_at": now}])


def stop_withholding(session: Session, event_ids: Collection[int]) -> None:
    session.execute(sa.delete(EditedBody).where(EditedBody.event_id.in_(event_ids), EditedBody.edited_at.is_(None)))


def edited_among(session: Session, event_ids: Collection[int]) -> set[int]:
    query = sa.select(EditedBody.event_id).where(EditedBody.event_id.in_(event_ids), EditedBody.edited_at.is_not(None))
    return set(session.scalars(query))


def is_replayable(event_id: sa.SQLColumnExpression[int]) -> sa.ColumnElement[bool]:
    """Its body is still as BoldSign sent it, and names no erased person."""
    has_body = sa.exists().where(Event.id == event_id, HAS_BODY).correlate_except(Event)
    return has_body & ~sa.exists().where(EditedBody.event_id == event_id).correlate_except(EditedBody)
