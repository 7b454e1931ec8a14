"""Document search by title, person, label, metadata or id, with ranking and typo correction."""

from collections.abc import Iterator
from itertools import islice, product
from typing import NamedTuple

from app.core.rules.paging import NO_BOUND, Page, parse_cursor
from app.core.store.transactions import reader
from app.documents.rules.filters import DocumentFilter
from app.documents.rules.search import (
    MAX_QUERY,
    extract_search_term,
    near_spellings,
    relevance,
    search_words,
    vocabulary,
    without_punctuation,
)
from app.documents.store.documents import Document, documents_by_id
from app.documents.store.search import documents_of_events, known_words, matching_documents, starts_a_word
from app.errors import InputError

# Matches are ranked this many at a time, the newest first. Ranking them all would take too long.
RANKED_TOGETHER = 300
_CORRECTIONS_TRIED = 6
_MOST_TYPOS = 3


class SearchResults(NamedTuple):
    page: Page[Document]
    # What was searched for instead, when the query itself found nothing.
    corrected: str | None = None


def find(query: str, filters: DocumentFilter, *, cursor: str | None, limit: int) -> SearchResults:
    if len(query) > MAX_QUERY:
        raise InputError(f"A search can be at most {MAX_QUERY} characters long.")
    below, skip = parse_cursor(cursor, parts=2) if cursor else (NO_BOUND, 0)
    # Keeps the query as typed if extraction leaves nothing, as with a bare `mailto:`.
    query = extract_search_term(query) if search_words(extract_search_term(query)) else query
    words, corrected = search_words(query), None
    by_event = documents_of_events(reader(), query, filters) if len(words) == 1 and _may_be_an_id(query) else []

    def matches(these: list[str]) -> list[tuple[int, str]]:
        return matching_documents(reader(), these, filters, below=below, limit=max(RANKED_TOGETHER, limit))

    found = matches(words)
    # An empty later page does not trigger typo correction if the first page had matches.
    if not (found or by_event or (cursor and matching_documents(reader(), words, filters, limit=1))):
        for better in _corrections(words):
            if found := matches(better):
                words, corrected = better, " ".join(word.strip() for word in better)
                break
    best_first = sorted(found, key=lambda match: -relevance(words, match[1]))
    ranked = [row_id for row_id, _ in best_first if row_id not in by_event]
    ranked = by_event + ranked if below == NO_BOUND else ranked
    next_cursor = None
    if skip + limit < len(ranked):
        next_cursor = f"{below}_{skip + limit}"
    elif len(found) == max(RANKED_TOGETHER, limit):
        next_cursor = f"{found[-1][0]}_0"
    return SearchResults(Page(documents_by_id(reader(), ranked[skip : skip + limit]), next_cursor), corrected)


def _may_be_an_id(query: str) -> bool:
    return len(query) >= 4 and query.isprintable()


def _corrections(words: list[str]) -> Iterator[list[str]]:
    if (plain := without_punctuation(words)) and plain != words:
        yield (words := plain)
    # A prefix of a known word is not a typo: the user may still be typing.
    typos = [word for word in dict.fromkeys(vocabulary(" ".join(words))) if not starts_a_word(reader(), word)]
    if not 0 < len(typos) <= _MOST_TYPOS:
        return
    # A word with no near spelling is kept, because it may be the middle of a longer word.
    choices = [known_words(reader(), near_spellings(typo)) or [typo] for typo in typos]
    for fixes in islice(product(*choices), _CORRECTIONS_TRIED):
        better = words
        for typo, fix in zip(typos, fixes, strict=True):
            better = [word.replace(typo, fix) for word in better]
        if better != words:
            yield better
