"""One row for each document, for lists. All of it is derived from facts and can be rebuilt."""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, Session, mapped_column

from app.boldsign.facts import Environment
from app.core.store.base import Base, as_dict, exists_where, partial_index, table_of
from app.documents.rules.milestones import COUNTED, Attention
from app.events.store.events import EventFact
from app.events.store.facts import ApiSnapshot

IS_OPEN = "is_open = TRUE"


class Document(Base):
    __tablename__ = "documents"
    __table_args__ = (
        sa.Index(None, "environment", "created_at", "id"),
        sa.Index(None, "environment", "status", "created_at", "id"),
        sa.Index(None, "environment", "sender_email", "created_at", "id"),
        *(
            partial_index(f"ix_documents_{one}", "environment", f"{one}_at", "id", where=f"{one}_at IS NOT NULL")
            for one in COUNTED
        ),
        partial_index(
            "ix_documents_problem", "environment", "problem", "activity_at", "id", where="problem IS NOT NULL"
        ),
        partial_index("ix_documents_expiring", "environment", "expires_at", "id", where=IS_OPEN),
        partial_index("ix_documents_idle", "environment", "activity_at", "id", where=IS_OPEN),
    )

    id: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    boldsign_id: Mapped[str] = mapped_column(unique=True)
    environment: Mapped[Environment]
    status: Mapped[str]
    title: Mapped[str]
    sender_name: Mapped[str]
    sender_email: Mapped[str]
    signer_names: Mapped[str]
    signer_count: Mapped[int]
    signed_count: Mapped[int]
    created_at: Mapped[datetime]
    activity_at: Mapped[datetime]
    sent_at: Mapped[datetime | None]
    viewed_at: Mapped[datetime | None]
    completed_at: Mapped[datetime | None]
    declined_at: Mapped[datetime | None]
    expires_at: Mapped[datetime | None]
    was_viewed: Mapped[bool]
    is_open: Mapped[bool]
    problem: Mapped[Attention | None]
    # Detects changes to the search text, because writing the search index is the costliest part of an update.
    search_checksum: Mapped[int]


_STORED = sa.select(Document).where(Document.boldsign_id.in_(sa.bindparam("ids", expanding=True)))


def stored_rows(session: Session, boldsign_ids: Collection[str]) -> dict[str, dict[str, Any]]:
    rows = session.connection().execute(_STORED, {"ids": list(boldsign_ids)})
    return {row.boldsign_id: row._asdict() for row in rows}


def highest_id(session: Session) -> int:
    return max(0, session.scalar(sa.select(sa.func.max(Document.id))) or 0)


def lowest_id(session: Session) -> int:
    return min(0, session.scalar(sa.select(sa.func.min(Document.id))) or 0)


def insert_rows(session: Session, rows: list[dict[str, Any]]) -> None:
    if rows:
        session.connection().execute(table_of(Document).insert(), rows)


def update_rows(session: Session, changes: list[dict[str, Any]]) -> None:
    """Each item has `row_id` and only the columns that changed, which spares the other columns' indexes."""
    alike: dict[tuple[str, ...], list[dict[str, Any]]] = {}
    for change in changes:
        alike.setdefault(tuple(change), []).append(change)
    for rows in alike.values():
        session.connection().execute(_UPDATE, rows)


_UPDATE = table_of(Document).update().where(Document.id == sa.bindparam("row_id"))


def delete_rows(session: Session, row_ids: Collection[int]) -> None:
    session.connection().execute(sa.delete(Document).where(Document.id.in_(row_ids)))


def has_documents(session: Session, environment: Environment) -> bool:
    return exists_where(session, Document.environment == environment)


def titles_of(session: Session, boldsign_ids: Collection[str]) -> dict[str, str]:
    query = sa.select(Document.boldsign_id, Document.title).where(Document.boldsign_id.in_(boldsign_ids))
    return as_dict(session.execute(query))


def documents_by_id(session: Session, row_ids: Sequence[int]) -> list[Document]:
    """The documents in the order of `row_ids`."""
    found = {row.id: row for row in session.scalars(sa.select(Document).where(Document.id.in_(row_ids)))}
    return [found[row_id] for row_id in row_ids if row_id in found]


def documents_after(session: Session, boldsign_id: str, *, limit: int) -> Sequence[sa.Row[str, bool]]:
    """The next document ids after `boldsign_id`, each with whether the document has any fact."""
    event, reply = (sa.exists().where(one.document_id == Document.boldsign_id) for one in (EventFact, ApiSnapshot))
    query = sa.select(Document.boldsign_id, event | reply).where(Document.boldsign_id > boldsign_id)
    return session.execute(query.order_by(Document.boldsign_id).limit(limit)).all()


def documents_below(session: Session, row_id: int, *, limit: int) -> dict[int, str]:
    """BoldSign's ids of the newest documents before that row, by row id."""
    query = sa.select(Document.id, Document.boldsign_id).where(Document.id < row_id)
    return as_dict(session.execute(query.order_by(Document.id.desc()).limit(limit)))
