"""The hashes by which an erased person is recognised in each document."""

from collections.abc import Iterable

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, Session, mapped_column

from app.core.store.base import Base, upsert
from app.redaction.rules.suppression import Traces


class ErasedFrom(Base):
    __tablename__ = "erased_from"

    # A document's id, a template's or sender identity's key, or else an event's id.
    owner: Mapped[str] = mapped_column(primary_key=True)
    marks: Mapped[list[str]] = mapped_column(sa.JSON)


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
