"""The trigram index of documents: an FTS5 table on SQLite, a table with a pg_trgm index on PostgreSQL."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, Session, mapped_column

from app.boldsign.facts import Environment
from app.core.rules.paging import NO_BOUND
from app.core.store.base import Base, Conditions, as_dict, dialect_of, table_of
from app.core.store.bulk import BulkInsert, Rows, ignore_conflicts
from app.documents.rules.filters import DocumentFilter
from app.documents.rules.near_matches import sound_of
from app.documents.rules.search import vocabulary
from app.documents.rules.search_terms import Needle, Pattern
from app.documents.store.documents import Document
from app.documents.store.lists import ONLY_OPEN, conditions
from app.events.store.events import Event

_index = sa.table("document_search", sa.column("rowid", sa.BigInteger), sa.column("terms", sa.Text))
_FEW = 20_000
_SCANNED_FOR_EACH = 30
_DELETE = _index.delete().where(_index.c.rowid == sa.bindparam("row_id"))


class SearchWord(Base):
    """The vocabulary for near matches: the words of the indexed documents."""

    __tablename__ = "search_words"

    word: Mapped[str] = mapped_column(primary_key=True)
    # None for a word from before format 4, until a document that has it is indexed again.
    sound: Mapped[str | None] = mapped_column(index=True)


class StaleWord(Base):
    """A word that a document may have lost. Its `SearchWord` is deleted unless some document still uses it."""

    __tablename__ = "doubtful_words"

    word: Mapped[str] = mapped_column(primary_key=True)


_insert_texts = BulkInsert(_index, ("rowid", "terms"))
_insert_words = BulkInsert(table_of(SearchWord), ("word", "sound"), ignore_conflicts)
_replace_words = BulkInsert(
    table_of(SearchWord),
    ("word", "sound"),
    lambda insert: insert.on_conflict_do_update(
        index_elements=["word"],
        set_={"sound": insert.excluded.sound},
        where=SearchWord.sound.is_distinct_from(insert.excluded.sound),
    ),
)
_insert_stale = BulkInsert(table_of(StaleWord), ("word",), ignore_conflicts)


def index_documents(session: Session, texts: Mapping[int, str], *, is_rebuild: bool) -> None:
    # FTS5 writes a new segment whenever a row id is lower than the one before it.
    _insert_texts(session, sorted(texts.items()))
    words = [(word, sound_of(word)) for word in _words_in(texts.values())]
    (_replace_words if is_rebuild else _insert_words)(session, words)


def _words_in(texts: Iterable[str]) -> list[str]:
    return sorted(set(vocabulary(" ".join(texts))))


def unindex_documents(session: Session, row_ids: Collection[int]) -> None:
    if row_ids:
        session.connection().execute(_DELETE, [{"row_id": row_id} for row_id in sorted(row_ids)])


def mark_words_stale(session: Session, row_ids: Collection[int]) -> None:
    texts = session.scalars(sa.select(_index.c.terms).where(_index.c.rowid.in_(row_ids)))
    _insert_stale(session, [(word,) for word in _words_in(texts)])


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


def known_words(session: Session, spellings: Collection[str], sounds: Collection[str]) -> list[str]:
    """The words of the vocabulary that have one of these spellings or sounds."""
    query = sa.select(SearchWord.word).where(SearchWord.word.in_(spellings) | SearchWord.sound.in_(sounds))
    return list(session.connection().scalars(query)) if spellings else []


def matching_documents(
    session: Session, words: Sequence[str], *, only_open: bool = False, below: int = NO_BOUND, limit: int
) -> list[tuple[int, str]]:
    """The newest documents whose text holds every word, as row ids with that text."""
    return list(_matching(session, [[tuple(words)]], [ONLY_OPEN] if only_open else [], below, limit).items())


def documents_matching(
    session: Session, pattern: Pattern, filters: DocumentFilter, *, below: int, limit: int
) -> dict[int, str]:
    """The texts of the newest documents that match, by row id."""
    return _matching(session, pattern, conditions(filters), below, limit)


def _matching(session: Session, pattern: Pattern, where: Conditions, below: int, limit: int) -> dict[int, str]:
    find = _matching_on_sqlite if dialect_of(session) == "sqlite" else _matching_on_postgresql
    return as_dict(find(session, pattern, where, below, limit))


def _holds(pattern: Pattern, contains: Callable[[str], sa.ColumnElement[bool]]) -> Conditions:
    return [sa.or_(*(sa.and_(*map(contains, needle)) for needle in needles)) for needles in pattern]


def _matching_on_sqlite(session: Session, pattern: Pattern, where: Conditions, below: int, limit: int) -> Rows:
    query = sa.select(_index)
    if trigrams := _trigram_query(pattern):
        query = query.where(sa.literal_column("document_search").op("MATCH")(trigrams))
    # The filters come before the text check, which costs a read for each candidate.
    query = query.where(*_sqlite_filter(session, where), _index.c.rowid < below)
    query = query.where(*_holds(pattern, lambda part: sa.func.instr(_index.c.terms, part) > 0))
    return session.execute(query.order_by(_index.c.rowid.desc()).limit(limit)).all()


def _matching_on_postgresql(session: Session, pattern: Pattern, where: Conditions, below: int, limit: int) -> Rows:
    """Scans the newest rows, then uses the trigram index. Unaided, the planner scans the table for a rare word."""

    def among(rows: sa.FromClause) -> sa.Select[int, str]:
        query = sa.select(rows.c.rowid, rows.c.terms).where(
            *_holds(pattern, lambda part: rows.c.terms.contains(part, autoescape=True))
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


def documents_of_events(session: Session, id_start: str, filters: DocumentFilter) -> dict[int, str]:
    """The ids of events that start with `id_start`, by the row id of their document, the newest first."""
    event_ids: dict[str | None, str] = {}
    for start in {id_start, id_start.lower()}:
        following = sa.select(Event.boldsign_id, Event.document_id).where(Event.boldsign_id >= start)
        rows = session.execute(following.order_by(Event.boldsign_id).limit(20))
        event_ids |= {document_id: event_id for event_id, document_id in rows if event_id.startswith(start)}
    if not event_ids:
        return {}
    # The filter is a result column, because in the WHERE clause a planner may scan the filter's index instead.
    query = sa.select(Document.id, Document.boldsign_id, sa.and_(sa.true(), *conditions(filters)))
    found = session.execute(query.where(Document.boldsign_id.in_(event_ids)))
    return {row_id: event_ids[document_id] for row_id, document_id, passes in sorted(found, reverse=True) if passes}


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


def _trigram_query(pattern: Pattern) -> str:
    """Empty if the index cannot narrow the search."""
    groups = [[_trigrams(needle) for needle in needles] for needles in pattern]
    if usable := [group for group in groups if all(group)]:
        return " AND ".join("(" + " OR ".join(f"({_quoted(one, 'AND')})" for one in group) + ")" for group in usable)
    # Every group has a needle that is shorter than a trigram, so match any trigram that starts with it.
    for needles in pattern:
        if min(map(len, longest := [max(needle, key=len) for needle in needles])) > 1:
            endings = [chr(code) for code in range(32, 127)]
            return _quoted({(part + ending)[:3] for part in longest for ending in endings}, "OR")
    return ""


def _trigrams(needle: Needle) -> set[str]:
    """Non-overlapping trigrams are nearly as selective as all of them, and each match is rechecked anyway."""
    long_enough = [part for part in needle if len(part) >= 3]
    return {part[min(index, len(part) - 3) :][:3] for part in long_enough for index in range(0, len(part), 3)}


def _quoted(trigrams: Collection[str], operator: str) -> str:
    return f" {operator} ".join('"' + trigram.replace('"', '""') + '"' for trigram in sorted(trigrams))
