"""The search texts of documents, and their vocabulary."""

import json
from collections.abc import Collection, Iterable, Mapping, Sequence

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, Session, mapped_column

from app.core.rules.paging import NO_BOUND
from app.core.store.base import Base, dialect_of, partial_index, table_of
from app.core.store.bulk import BulkInsert, ignore_conflicts
from app.documents.rules.filters import DocumentFilter
from app.documents.rules.near_matches import sound_of
from app.documents.rules.search import vocabulary
from app.documents.rules.search_terms import Pattern
from app.documents.store.documents import Document
from app.documents.store.lists import ONLY_OPEN, conditions
from app.documents.store.search_queries import TEXTS, TEXTS_BY_WORD, newest_holding, word_tokens
from app.events.store.events import Event


class SearchWord(Base):
    """The vocabulary for near matches: the words and addresses of the indexed documents."""

    __tablename__ = "search_words"
    __table_args__ = (partial_index("ix_search_words_sound", "sound", where="sound IS NOT NULL"),)

    word: Mapped[str] = mapped_column(primary_key=True)
    # None for an address, and for a word from before format 4 until a document that has it is rebuilt.
    sound: Mapped[str | None]


class StaleWord(Base):
    """A word that a document may have lost. Its `SearchWord` is deleted unless some document still uses it."""

    __tablename__ = "doubtful_words"

    word: Mapped[str] = mapped_column(primary_key=True)


_insert_texts = BulkInsert(TEXTS, ("rowid", "terms"))
_insert_tokens = BulkInsert(TEXTS_BY_WORD, ("rowid", "terms"))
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
    _insert_texts(session, rows := sorted(texts.items()))
    if dialect_of(session) == "sqlite":
        _insert_tokens(session, [(row_id, word_tokens(text)) for row_id, text in rows])
    words = [(word, sound_of(word)) for word in _words_in(texts.values())]
    (_replace_words if is_rebuild else _insert_words)(session, words)


def _text_tables(session: Session) -> list[sa.TableClause]:
    return [TEXTS, TEXTS_BY_WORD] if dialect_of(session) == "sqlite" else [TEXTS]


def _words_in(texts: Iterable[str]) -> list[str]:
    return sorted(set(vocabulary(" ".join(texts))))


def unindex_documents(session: Session, row_ids: Collection[int]) -> None:
    for table in _text_tables(session) if row_ids else ():
        delete = table.delete().where(table.c.rowid == sa.bindparam("row_id"))
        session.connection().execute(delete, [{"row_id": row_id} for row_id in sorted(row_ids)])


def mark_words_stale(session: Session, row_ids: Collection[int]) -> None:
    texts = session.scalars(sa.select(TEXTS.c.terms).where(TEXTS.c.rowid.in_(row_ids)))
    _insert_stale(session, [(word,) for word in _words_in(texts)])


def stale_words(session: Session, *, limit: int) -> list[str]:
    return list(session.scalars(sa.select(StaleWord.word).limit(limit)))


def delete_unused_words(session: Session, words: Collection[str], *, unused: Collection[str]) -> None:
    session.execute(sa.delete(SearchWord).where(SearchWord.word.in_(unused)))
    session.execute(sa.delete(StaleWord).where(StaleWord.word.in_(words)))


def known_words(session: Session, spellings: Collection[str], sounds: Collection[str]) -> list[str]:
    """The words of the vocabulary that have one of these spellings or sounds."""
    # One JSON array, because thousands of parameters take longer to bind than to look up.
    array = json.dumps(list(spellings))
    if dialect_of(session) == "sqlite":
        listed = sa.func.json_each(array).table_valued("value")
    else:
        listed = sa.func.json_array_elements_text(sa.cast(sa.literal(array), sa.JSON)).table_valued("value")
    words = sa.select(SearchWord.word)
    query = words.where(SearchWord.word.in_(sa.select(listed))).union(words.where(SearchWord.sound.in_(sounds)))
    return list(session.connection().scalars(query))


def matching_documents(
    session: Session, words: Sequence[str], *, only_open: bool = False, below: int = NO_BOUND, limit: int
) -> list[tuple[int, str]]:
    """The newest documents whose text holds every one of these substrings, as row ids with that text."""
    pattern, where = [[(word,)] for word in words], [ONLY_OPEN] if only_open else []
    return list(newest_holding(session, pattern, where, by_word=True, below=below, limit=limit).items())


def documents_matching(
    session: Session, pattern: Pattern, filters: DocumentFilter, *, by_word: bool, below: int, limit: int
) -> dict[int, str]:
    return newest_holding(session, pattern, conditions(filters), by_word=by_word, below=below, limit=limit)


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
