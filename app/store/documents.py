"""One row for each document, for lists. All of it is derived from facts and can be rebuilt."""

from collections.abc import Collection
from datetime import datetime
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, Session, mapped_column

from app.rules.facts import Environment
from app.rules.filters import DocumentFilter
from app.rules.paging import Page, page_of, read_cursor
from app.store.base import Base, all_equal, microseconds, pairs, table_of


class Document(Base):
    __tablename__ = "documents"
    __table_args__ = (
        sa.Index(None, "environment", "created_at", "id"),
        sa.Index(None, "environment", "status", "created_at", "id"),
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
    # Tells whether the search index needs writing, which is the dearest part of an update.
    search_checksum: Mapped[int]


def conditions(wanted: DocumentFilter) -> list[sa.ColumnElement[bool]]:
    return all_equal((Document.environment, wanted.environment), (Document.status, wanted.status))


_STORED = sa.select(Document).where(Document.boldsign_id.in_(sa.bindparam("ids", expanding=True)))


def stored_rows(session: Session, boldsign_ids: Collection[str]) -> dict[str, sa.RowMapping]:
    rows = session.connection().execute(_STORED, {"ids": list(boldsign_ids)}).mappings()
    return {row["boldsign_id"]: row for row in rows}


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


def find_document(session: Session, boldsign_id: str) -> Document | None:
    return session.scalar(sa.select(Document).where(Document.boldsign_id == boldsign_id))


def has_documents(session: Session, environment: Environment) -> bool:
    return bool(session.scalar(sa.select(sa.exists().where(Document.environment == environment))))


def titles_of(session: Session, boldsign_ids: Collection[str]) -> dict[str, str]:
    query = sa.select(Document.boldsign_id, Document.title).where(Document.boldsign_id.in_(boldsign_ids))
    return pairs(session.execute(query))


def newest_documents(session: Session, wanted: DocumentFilter, *, cursor: str | None, limit: int) -> Page[Document]:
    query = sa.select(Document).order_by(Document.created_at.desc(), Document.id.desc()).limit(limit + 1)
    if cursor:
        at, row_id = read_cursor(cursor, parts=2)
        query = query.where(sa.tuple_(Document.created_at, Document.id) < sa.tuple_(_big(at), _big(row_id)))
    rows: list[Document] = []
    # Every index starts with the environment, so "both" is two walks, merged.
    for environment in [wanted.environment] if wanted.environment else Environment:
        rows += session.scalars(query.where(*conditions(wanted._replace(environment=environment))))
    return page_of(sorted(rows, key=_position, reverse=True), limit, _position)


def _big(number: int) -> sa.BindParameter[int]:
    return sa.literal(number, sa.BigInteger)


def _position(document: Document) -> tuple[int, int]:
    return microseconds(document.created_at), document.id
