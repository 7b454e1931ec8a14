"""The hashes by which an erased person is recognised in each document."""

from collections.abc import Iterable

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, Session, mapped_column

from app.core.store.base import Base, upsert
from app.redaction.rules.suppression import SuppressionList


class SuppressionRow(Base):
    __tablename__ = "erased_from"

    # A document's id, a template's or sender identity's key, or else an event's id.
    owner: Mapped[str] = mapped_column(primary_key=True)
    marks: Mapped[list[str]] = mapped_column(sa.JSON)


_ANY = sa.select(SuppressionRow.owner).limit(1)


def has_suppressions(session: Session) -> bool:
    """Called for every batch of events, so the usual answer, False, must be cheap."""
    return session.connection().scalar(_ANY) is not None


def suppressions_of(session: Session, owners: Iterable[str]) -> dict[str, SuppressionList]:
    if not has_suppressions(session):
        return {}
    query = sa.select(SuppressionRow.owner, SuppressionRow.marks).where(SuppressionRow.owner.in_(set(owners)))
    return {owner: SuppressionList(owner, marks) for owner, marks in session.execute(query)}


def suppressions_after(session: Session, owner: str, *, limit: int) -> list[SuppressionList]:
    query = sa.select(SuppressionRow.owner, SuppressionRow.marks).where(SuppressionRow.owner > owner)
    return [SuppressionList(*row) for row in session.execute(query.order_by(SuppressionRow.owner).limit(limit))]


def save_suppressions(session: Session, suppressions: Iterable[SuppressionList]) -> None:
    rows = [{"owner": one.owner, "marks": sorted(one.marks)} for one in suppressions]
    upsert(session, SuppressionRow, ["owner"], rows)
