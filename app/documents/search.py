"""Document search. Matches come grade by grade, so that an exact one is first however old it is."""

from collections.abc import Iterator
from enum import Enum, auto
from itertools import islice
from typing import NamedTuple

from app.core.concurrency import yield_to_loop
from app.core.rules.paging import NO_BOUND, Page, page_of, parse_cursor
from app.core.store.transactions import reader
from app.documents.rules import near_matches
from app.documents.rules.filters import DocumentFilter
from app.documents.rules.matched_values import matched_values
from app.documents.rules.search import MAX_QUERY, document_id_in, extract_search_term, searched_values
from app.documents.rules.search_terms import Grade, Pattern, Term, parse, score, without_absent, without_redundant
from app.documents.store.documents import Document, documents_by_id
from app.documents.store.search import documents_matching, documents_of_events, known_words
from app.errors import InputError
from app.events.store.facts import facts_of_documents

# Within a grade, matches are ranked this many at a time, the newest first. Ranking them all would take too long.
RANKED_TOGETHER = 400


class Near(Enum):
    """When near matches are listed."""

    NEVER = auto()
    IF_NO_OTHER = auto()
    ALWAYS = auto()


class Hit(NamedTuple):
    row_id: int
    # What the document was found by.
    terms: list[Term]
    is_near: bool = False
    # Set if it was found by the id of one of its events.
    event_id: str = ""


class Match(NamedTuple):
    values: list[str]
    is_near: bool


class SearchResults(NamedTuple):
    page: Page[Document]
    # Set when only near matches were found: the query as the best of them spells it.
    corrected: str | None = None
    hits: tuple[Hit, ...] = ()

    def matches(self) -> dict[int, Match]:
        """Why each document was found, by row id. Empty for a list that is not a search."""
        if not self.hits:
            return {}
        ids = {row.id: row.boldsign_id for row in self.page.items}
        facts, matches = facts_of_documents(reader(), ids.values()), {}
        for hit in self.hits:
            if document_id := ids.get(hit.row_id):
                values = searched_values(document_id, facts.get(document_id, ()))
                shown = [hit.event_id] if hit.event_id else matched_values(values, hit.terms)
                matches[hit.row_id] = Match(shown, hit.is_near)
        return matches


class _Position(NamedTuple):
    """A place in the results: `skip` matches into those of `grade` that are ranked together below a row id."""

    grade: int = Grade.VALUE
    below: int = NO_BOUND
    skip: int = 0


class _NearMatches(NamedTuple):
    terms: list[Term]
    scores: dict[int, float]
    spelling: str | None


_NONE_NEAR = _NearMatches([], {}, None)


def find(filters: DocumentFilter, *, near: Near, cursor: str | None, limit: int) -> SearchResults:
    if len(filters.q) > MAX_QUERY:
        raise InputError(f"A search can be at most {MAX_QUERY} characters long.")
    start = _Position(*parse_cursor(cursor, parts=3)) if cursor else _Position()
    search = _Search(filters, near)
    page = page_of(list(islice(search.hits_from(start), limit + 1)), limit, lambda found: found[0])
    hits = tuple(hit for _, hit in page.items)
    rows = documents_by_id(reader(), [hit.row_id for hit in hits])
    return SearchResults(Page(rows, page.next_cursor), search.correction(), hits)


class _Search:
    def __init__(self, filters: DocumentFilter, near: Near) -> None:
        self._filters = filters
        self._near = near
        self._typed = extract_search_term(filters.q)
        self._query = parse(self._typed)
        may_be_an_id = len(self._typed) >= 4 and self._typed.isprintable() and " " not in self._typed
        self._by_event = documents_of_events(reader(), self._typed, filters) if may_be_an_id else {}
        self._newest = self._read(self._query.patterns[Grade.PARTS], NO_BOUND, by_word=False)
        self._has_matches = bool(self._newest or self._by_event)
        self._near_found: _NearMatches | None = None

    def correction(self) -> str | None:
        return None if self._has_matches else self._near_matches.spelling

    def hits_from(self, start: _Position) -> Iterator[tuple[_Position, Hit]]:
        """Each hit with the position after it. The index is read only as far as the caller goes."""
        for grade in self._query.patterns:
            if grade < start.grade:
                continue
            _, below, skip = start if grade == start.grade else _Position()
            while True:
                texts = self._texts(grade, below)
                for index, hit in list(enumerate(self._ranked(grade, texts, is_first=below == NO_BOUND), 1))[skip:]:
                    yield _Position(grade, below, index), hit
                if len(texts) < RANKED_TOGETHER:
                    break
                below, skip = min(texts), 0

    def _texts(self, grade: Grade, below: int) -> dict[int, str]:
        # Every better match is also a match by parts, so usually one read has found them all.
        if below == NO_BOUND and (grade is Grade.PARTS or len(self._newest) < RANKED_TOGETHER):
            return self._newest
        return self._read(self._query.patterns[grade], below, by_word=grade is not Grade.PARTS)

    def _read(self, pattern: Pattern, below: int, *, by_word: bool) -> dict[int, str]:
        yield_to_loop()
        return documents_matching(reader(), pattern, self._filters, by_word=by_word, below=below, limit=RANKED_TOGETHER)

    def _ranked(self, grade: Grade, texts: dict[int, str], *, is_first: bool) -> list[Hit]:
        terms = self._query.terms
        near = self._near_matches if grade is Grade.PARTS else _NONE_NEAR
        scored = [
            (score(text, terms), Hit(row_id, terms))
            for row_id, text in texts.items()
            if self._query.grade(text) is grade and row_id not in near.scores and row_id not in self._by_event
        ]
        if is_first:
            scored += [(worth, Hit(row_id, near.terms, is_near=True)) for row_id, worth in near.scores.items()]
        hits = [hit for _, hit in sorted(scored, key=lambda one: (-one[0], -one[1].row_id))]
        if is_first and grade is Grade.VALUE:
            return [Hit(row_id, terms, event_id=event_id) for row_id, event_id in self._by_event.items()] + hits
        return hits

    @property
    def _near_matches(self) -> _NearMatches:
        # Not `cached_property`, which on Python 3.11 would make all searches wait for one lock.
        self._near_found = self._near_found or self._find_near()
        return self._near_found

    def _find_near(self) -> _NearMatches:
        """The documents that match better with a slip or a sound-alike than as typed."""
        words = near_matches.plain_words(self._typed)
        is_wanted = self._near is Near.ALWAYS or (self._near is Near.IF_NO_OTHER and not self._has_matches)
        # Numbers lie close together, so the neighbours of one that exists would only be noise.
        is_an_id = self._by_event or document_id_in(self._typed) or (self._has_matches and "".join(words).isdigit())
        if not is_wanted or is_an_id or not 0 < len(words) <= near_matches.MOST_NEAR_WORDS:
            return _NONE_NEAR
        terms = near_matches.terms_of(words, _known_near(words), with_numbers=not self._has_matches)
        texts = self._read([without_redundant(term) for term in terms], NO_BOUND, by_word=True)
        terms = without_absent(terms, texts.values())
        scores = {row_id: worth for row_id, text in texts.items() if (worth := self._gain(text, terms))}
        if not scores:
            return _NONE_NEAR
        best = max(scores, key=scores.__getitem__)
        return _NearMatches(terms, scores, near_matches.as_found(words, terms, texts[best]))

    def _gain(self, text: str, near_terms: list[Term]) -> float:
        """The score by `near_terms`, or 0 if the text matches as well as typed."""
        if (grade := self._query.grade(text)) not in (None, Grade.PARTS):
            return 0
        worth = score(text, near_terms)
        return worth if grade is None or worth > score(text, self._query.terms) else 0


def _known_near(words: list[str]) -> list[str]:
    spellings = {one for word in words for one in near_matches.spellings_to_look_up(word)}
    sounds = set(filter(None, map(near_matches.sound_of, words)))
    return known_words(reader(), spellings, sounds)
