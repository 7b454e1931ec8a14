"""Finding documents, and one document's story."""

from datetime import datetime
from typing import NamedTuple

from app.errors import InputError, NotFoundError
from app.rules.facts import Environment
from app.rules.fields import identifier
from app.rules.filters import DocumentFilter
from app.rules.paging import Page, page_of, read_cursor
from app.rules.search import MAX_QUERY, search_words
from app.rules.statuses import STATUS_LOOKS
from app.rules.story import Story, story_of
from app.rules.summary import summarise
from app.store import documents
from app.store.base import reader
from app.store.documents import Document
from app.store.facts import facts_of_documents
from app.store.search import matching_documents


class DocumentDetail(NamedTuple):
    id: str
    story: Story
    summary: str


def status_named(typed: str) -> str | None:
    """`in progress` and `INPROGRESS` both mean InProgress. A status that we do not know is taken as typed."""
    if not typed.strip():
        return None
    spellings = {status.replace(" ", "").casefold(): status for status in STATUS_LOOKS}
    return spellings.get(typed.replace(" ", "").casefold()) or identifier(typed) or "?"


def environments_with_documents() -> set[Environment]:
    return {environment for environment in Environment if documents.has_documents(reader(), environment)}


def list_documents(query: str, wanted: DocumentFilter, *, cursor: str | None, limit: int) -> Page[Document]:
    if len(query) > MAX_QUERY:
        raise InputError(f"A search can be at most {MAX_QUERY} characters long.")
    if not (words := search_words(query)):
        return documents.newest_documents(reader(), wanted, cursor=cursor, limit=limit)
    below = read_cursor(cursor)[0] if cursor else None
    found = matching_documents(reader(), words, wanted, below=below, limit=limit + 1)
    return page_of([document for document, _ in found], limit, lambda document: (document.id,))


def detail(document_id: str, *, now: datetime) -> DocumentDetail:
    document_id = identifier(document_id)
    facts = facts_of_documents(reader(), [document_id]).get(document_id)
    if not facts:
        raise NotFoundError("signwatch has heard of no document with that id.")
    story = story_of(facts)
    return DocumentDetail(document_id, story, summarise(*story, now=now))
