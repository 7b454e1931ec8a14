"""Erasures: each request, the marks that keep a person out of a document, and the bodies that were edited."""

from collections.abc import Collection, Iterable, Sequence
from datetime import datetime
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, Session, mapped_column

from app.core.store.base import Base, dialect_of, insert_into, pairs, partial_index, upsert
from app.events.store.events import HAS_BODY, Event, EventFact
from app.forwarding.store.destinations import is_owed
from app.redaction.rules.suppression import Traces


class Erasure(Base):
    __tablename__ = "erasures"

    id: Mapped[int] = mapped_column(primary_key=True)
    # The address, then the names and numbers that were found for it. Encrypted, and wiped when the work is done.
    sealed: Mapped[str | None]
    requested_at: Mapped[datetime]
    requested_by: Mapped[str]
    finished_at: Mapped[datetime | None]
    # The key changed before the work was done.
    failed: Mapped[bool] = mapped_column(default=False)
    documents: Mapped[int] = mapped_column(default=0)
    bodies: Mapped[int] = mapped_column(default=0)
    # Those of its bodies that a destination was still owed, and so were edited later.
    withheld_event_ids: Mapped[list[int]] = mapped_column(sa.JSON, default=list)


class ErasedFrom(Base):
    __tablename__ = "erased_from"

    # A document's id, a template's or sender identity's key, or else an event's id.
    owner: Mapped[str] = mapped_column(primary_key=True)
    marks: Mapped[list[str]] = mapped_column(sa.JSON)


class EditedBody(Base):
    __tablename__ = "edited_bodies"
    __table_args__ = (partial_index("ix_edited_bodies_waiting", "event_id", where="edited_at IS NULL"),)

    event_id: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    owner: Mapped[str]
    # None while the body is withheld: kept as received for a destination, and shown to nobody.
    edited_at: Mapped[datetime | None]


def latest_erasures(session: Session, *, limit: int) -> Sequence[Erasure]:
    return session.scalars(sa.select(Erasure).order_by(Erasure.id.desc()).limit(limit)).all()


def unfinished(session: Session) -> Sequence[Erasure]:
    return session.scalars(sa.select(Erasure).where(Erasure.finished_at.is_(None)).order_by(Erasure.id)).all()


_ANY = sa.select(ErasedFrom.owner).limit(1)


def has_traces(session: Session) -> bool:
    """Asked for every batch of events, so the usual answer, no, has to be cheap."""
    return session.connection().scalar(_ANY) is not None


def traces_of(session: Session, owners: Iterable[str]) -> dict[str, Traces]:
    if not has_traces(session):
        return {}
    query = sa.select(ErasedFrom.owner, ErasedFrom.marks).where(ErasedFrom.owner.in_(set(owners)))
    return {owner: Traces(owner, marks) for owner, marks in session.execute(query)}


def traces_after(session: Session, owner: str, *, limit: int) -> list[Traces]:
    query = sa.select(ErasedFrom.owner, ErasedFrom.marks).where(ErasedFrom.owner > owner).order_by(ErasedFrom.owner)
    return [Traces(*row) for row in session.execute(query.limit(limit))]


def save_traces(session: Session, everyone: Iterable[Traces]) -> None:
    upsert(session, ErasedFrom, ["owner"], [{"owner": one.owner, "marks": sorted(one.marks)} for one in everyone])


def withhold(session: Session, owners: dict[int, str]) -> None:
    if rows := [{"event_id": event_id, "owner": owner} for event_id, owner in owners.items()]:
        session.connection().execute(insert_into(EditedBody, dialect_of(session)).on_conflict_do_nothing(), rows)


WITHHELD = sa.select(EditedBody.event_id).where(EditedBody.edited_at.is_(None))


def withheld_ids(session: Session, *, limit: int | None = None) -> set[int]:
    return set(session.scalars(WITHHELD.limit(limit)))


def no_longer_owed(session: Session, *, limit: int) -> dict[int, str]:
    """Withheld events, with their owners."""
    query = WITHHELD.add_columns(EditedBody.owner).where(~is_owed(session, EditedBody.event_id))
    return pairs(session.execute(query.limit(limit)))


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


def bodies_and_facts_after(session: Session, event_id: int, *, limit: int) -> Sequence[sa.Row[*tuple[Any, ...]]]:
    # As a join, PostgreSQL would merge it, reading the facts from their start for every batch.
    fact = sa.select(EventFact.data).where(EventFact.event_id == Event.id).scalar_subquery()
    query = sa.select(Event.id, Event.document_id, Event.packed_body, fact)
    return session.connection().execute(query.where(Event.id > event_id).order_by(Event.id).limit(limit)).all()
