"""The trigram index of documents: an FTS5 table on SQLite, a table with a pg_trgm index on PostgreSQL."""

from collections.abc import Collection, Mapping, Sequence

import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.rules.filters import DocumentFilter
from app.store.base import dialect_of
from app.store.documents import Document, conditions

_index = sa.table("document_search", sa.column("rowid", sa.BigInteger), sa.column("terms", sa.Text))
_INSERT = _index.insert()
_DELETE = _index.delete().where(_index.c.rowid == sa.bindparam("row_id"))


def index_documents(session: Session, texts: Mapping[int, str]) -> None:
    # FTS5 writes a new segment whenever a row id is lower than the one before it.
    if rows := [{"rowid": row_id, "terms": text} for row_id, text in sorted(texts.items())]:
        session.connection().execute(_INSERT, rows)


def unindex_documents(session: Session, row_ids: Collection[int]) -> None:
    if row_ids:
        session.connection().execute(_DELETE, [{"row_id": row_id} for row_id in sorted(row_ids)])


def matching_documents(
    session: Session, words: Sequence[str], wanted: DocumentFilter, *, below: int | None, limit: int
) -> list[tuple[Document, str]]:
    """The newest documents whose text holds every word, each with that text."""
    query = sa.select(Document, _index.c.terms).select_from(_index).join(Document, Document.id == _index.c.rowid)
    if dialect_of(session) == "sqlite":
        if trigrams := {word[i : i + 3] for word in words for i in range(len(word) - 2)}:
            phrases = " ".join('"' + trigram.replace('"', '""') + '"' for trigram in sorted(trigrams))
            query = query.where(sa.literal_column("document_search").op("MATCH")(phrases))
        query = query.where(*(sa.func.instr(_index.c.terms, word) > 0 for word in words))
    else:
        query = query.where(*(_index.c.terms.contains(word, autoescape=True) for word in words))
    if below is not None:
        query = query.where(_index.c.rowid < below)
    query = query.where(*conditions(wanted)).order_by(_index.c.rowid.desc()).limit(limit)
    return [(document, text) for document, text in session.execute(query)]
