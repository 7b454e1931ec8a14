"""The trigram index of documents: an FTS5 table on SQLite, a table with a pg_trgm index on PostgreSQL."""

from collections.abc import Collection, Mapping, Sequence

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, Session, mapped_column

from app.boldsign.facts import Environment
from app.core.rules.paging import NO_BOUND
from app.core.store.base import Base, Conditions, as_dict, dialect_of, table_of
from app.core.store.bulk import BulkInsert, Rows, ignore_conflicts
from app.documents.rules.filters import DocumentFilter
from app.documents.rules.search import vocabulary
from app.documents.store.documents import Document
from app.documents.store.lists import ONLY_OPEN, conditions
from app.events.store.events import Event

_index = sa.table("document_search", sa.column("rowid", sa.BigInteger), sa.column("terms", sa.Text))
_FEW = 20_000
_SCANNED_FOR_EACH = 30
_DELETE = _index.delete().where(_index.c.rowid == sa.bindparam("row_id"))


class SearchWord(Base):
    """The vocabulary for typo correction: the words of the indexed documents."""

    __tablename__ = "search_words"

    word: Mapped[str] = mapped_column(primary_key=True)


class StaleWord(Base):
    """A word that a document may have lost. Its `SearchWord` is deleted unless some document still uses it."""

    __tablename__ = "doubtful_words"

    word: Mapped[str] = mapped_column(primary_key=True)


_insert_texts = BulkInsert(_index, ("rowid", "terms"))
_insert_words = BulkInsert(table_of(SearchWord), ("word",), ignore_conflicts)
_insert_stale = BulkInsert(table_of(StaleWord), ("word",), ignore_conflicts)


def index_documents(session: Session, texts: Mapping[int, str]) -> None:
    # FTS5 writes a new segment whenever a row id is lower than the one before it.
    _insert_texts(session, sorted(texts.items()))
    _insert_words(session, [(word,) for word in sorted(set(vocabulary("".join(texts.values()))))])


def unindex_documents(session: Session, row_ids: Collection[int]) -> None:
    if row_ids:
        session.connection().execute(_DELETE, [{"row_id": row_id} for row_id in sorted(row_ids)])


def mark_words_stale(session: Session, row_ids: Collection[int]) -> None:
    texts = session.scalars(sa.select(_index.c.terms).where(_index.c.rowid.in_(row_ids)))
    _insert_stale(session, [(word,) for word in sorted(set(vocabulary("".join(texts))))])


def stale_words(session: Session, *, limit: int) -> list[str]:
    return list(session.scalars(sa.select(StaleWord.word).limit(limit)))


def delete_unused_words(session: Session, words: Collection[str], *, unused: Collection[str]) -> None:
    session.execute(sa.delete(SearchWord).where(SearchWord.word.in_(unused)))
    session.execute(sa.delete(StaleWord).where(StaleWord.word.in_(words)))


def merge_segments(session: Session, *, is_first: bool) -> bool:
    """Merges some FTS5 segments, which keep deleted text until merged. Returns whether there may be more to do."""
    if dialect_of(session) != "sqlite":
        return False
    changes = sa.select(sa.func.total_changes())
    before = session.scalar(changes)
    # A negative size starts a full merge. Repeating it between writes never finishes and can corrupt the index.
    merge = sa.text("INSERT INTO document_search (document_search, rank) VALUES ('merge', :pages)")
    session.execute(merge, {"pages": -50 if is_first else 50})
    return bool(session.scalar(changes) - before > 1)


def starts_a_word(session: Session, start: str) -> bool:
    following = session.scalar(sa.select(sa.func.min(SearchWord.word)).where(SearchWord.word >= start))
    return following is not None and following.startswith(start)


def known_words(session: Session, candidates: Sequence[str]) -> list[str]:
    """The candidates that are in the vocabulary, in the order given."""
    known = set(session.scalars(sa.select(SearchWord.word).where(SearchWord.word.in_(candidates))))
    return [word for word in candidates if word in known]


def matching_documents(
    session: Session,
    words: Sequence[str],
    filters: DocumentFilter | None = None,
    *,
    only_open: bool = False,
    below: int = NO_BOUND,
    limit: int,
) -> list[tuple[int, str]]:
    """The newest documents whose text holds every word, as row ids with that text."""
    find = _matching_on_sqlite if dialect_of(session) == "sqlite" else _matching_on_postgresql
    where = (conditions(filters) if filters else []) + ([ONLY_OPEN] if only_open else [])
    return list(as_dict(find(session, words, where, below, limit)).items())


def _matching_on_sqlite(session: Session, words: Sequence[str], where: Conditions, below: int, limit: int) -> Rows:
    query = sa.select(_index)
    if max(map(len, words)) > 1:
        query = query.where(sa.literal_column("document_search").op("MATCH")(_trigram_query(words)))
    # The filters come before the text check, which costs a read for each candidate.
    query = query.where(*_sqlite_filter(session, where), _index.c.rowid < below)
    query = query.where(*(sa.func.instr(_index.c.terms, word) > 0 for word in words))
    return session.execute(query.order_by(_index.c.rowid.desc()).limit(limit)).all()


def _matching_on_postgresql(session: Session, words: Sequence[str], where: Conditions, below: int, limit: int) -> Rows:
    """Scans the newest rows, then uses the trigram index. Unaided, the planner scans the table for a rare word."""

    def among(rows: sa.FromClause) -> sa.Select[int, str]:
        query = sa.select(rows.c.rowid, rows.c.terms).where(
            *(rows.c.terms.contains(word, autoescape=True) for word in words)
        )
        if where:
            query = query.where(sa.exists().where(Document.id == rows.c.rowid, *where))
        return query.limit(limit)

    newest_first = sa.select(_index).where(_index.c.rowid < below).order_by(_index.c.rowid.desc())
    newest = newest_first.limit(limit * _SCANNED_FOR_EACH).subquery()
    if len(found := session.execute(among(newest).order_by(newest.c.rowid.desc())).all()) == limit:
        return found
    # `+ 0` stops the planner from using the primary key instead of the trigram index.
    position = _index.c.rowid + 0
    return session.execute(among(_index).where(position < below).order_by(position.desc())).all()


def documents_of_events(session: Session, id_start: str, filters: DocumentFilter) -> list[int]:
    """Row ids of the documents that have an event whose id starts with `id_start`."""
    document_ids = set()
    for start in {id_start, id_start.lower()}:
        following = sa.select(Event.boldsign_id, Event.document_id).where(Event.boldsign_id >= start)
        rows = session.execute(following.order_by(Event.boldsign_id).limit(20))
        document_ids |= {document_id for event_id, document_id in rows if event_id.startswith(start)}
    if not document_ids:
        return []
    # The filter is a result column, because in the WHERE clause a planner may scan the filter's index instead.
    query = sa.select(Document.id, sa.and_(sa.true(), *conditions(filters))).where(
        Document.boldsign_id.in_(document_ids)
    )
    return sorted((row_id for row_id, passes in session.execute(query) if passes), reverse=True)


def _sqlite_filter(session: Session, where: Conditions) -> Conditions:
    """Rewrites `where` so that the FTS match is the outer loop; SQLite would otherwise rerun it for each document."""
    if not where:
        return []
    passing = sa.select(Document.id).where(Document.environment.in_(list(Environment)), *where)
    if session.scalar(passing.offset(_FEW).limit(1)) is None:
        return [(_index.c.rowid + 0).in_(passing)]
    # Many documents pass the filter, so checking each match by id reaches the limit quickly.
    this_one = sa.select(Document.id).where(Document.id == _index.c.rowid, *where)
    return [this_one.scalar_subquery().is_not(None)]


def _trigram_query(words: Sequence[str]) -> str:
    def quoted(trigrams: Collection[str]) -> list[str]:
        return ['"' + trigram.replace('"', '""') + '"' for trigram in sorted(trigrams)]

    # Non-overlapping trigrams are nearly as selective as all of them, and each match is rechecked anyway.
    starts = {(word, min(index, len(word) - 3)) for word in words if len(word) >= 3 for index in range(0, len(word), 3)}
    if starts:
        return " ".join(quoted({word[index : index + 3] for word, index in starts}))
    # Every word is shorter than a trigram, so match any trigram that starts with the longest word.
    return " OR ".join(quoted({max(words, key=len) + chr(code) for code in range(32, 127)}))
