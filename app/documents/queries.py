"""Reads lists of documents, and one document's record."""

from collections.abc import Callable
from typing import NamedTuple

from app.boldsign.facts import Environment
from app.boldsign.json_values import identifier
from app.boldsign.statuses import SEND_FAILED, UNKNOWN
from app.core import time_zone
from app.core.store.transactions import reader
from app.documents import search
from app.documents.rules.comparison import implies_missing_entries
from app.documents.rules.filters import DocumentFilter
from app.documents.rules.milestones import is_open
from app.documents.rules.record import DocumentRecord, build_record
from app.documents.rules.search_terms import typed_words
from app.documents.rules.summary import summarise
from app.documents.store import documents
from app.documents.store.lists import newest_documents, senders
from app.errors import NotFoundError
from app.events.store.facts import facts_of_documents
from app.events.store.tombstones import tombstones_of


class DocumentDetail(NamedTuple):
    id: str
    record: DocumentRecord
    summary: str


def environments_with_documents() -> set[Environment]:
    return {environment for environment in Environment if documents.has_documents(reader(), environment)}


def list_documents(
    filters: DocumentFilter, *, cursor: str | None, limit: int, near: search.Near = search.Near.NEVER
) -> search.SearchResults:
    """Ask for near matches only where they can be marked as such."""
    filters = filters.at(time_zone.now())
    if filters.names_a_sender:
        filters = filters.among(senders(reader()))
    if typed_words(filters.q):
        return search.find(filters, near=near, cursor=cursor, limit=limit)
    return search.SearchResults(newest_documents(reader(), filters, cursor=cursor, limit=limit))


def record_of(document_id: str) -> DocumentRecord:
    if facts := facts_of_documents(reader(), [document_id]).get(document_id):
        return build_record(facts)
    if tombstones_of(reader(), [document_id]):
        raise NotFoundError(
            "This document finished long ago, and retention has dropped it. BoldSign may still have it."
        )
    raise NotFoundError("signwatch has heard of no document with that id.")


def detail(document_id: str, is_failing: Callable[[Environment], bool]) -> DocumentDetail:
    """`is_failing` says whether an environment's deliveries are failing, in which case the summary adds a warning."""
    record = record_of(document_id := identifier(document_id))
    summary, state = summarise(*record, now=time_zone.now()), record.state
    if is_open(state) and is_failing(state.environment):
        summary += " Our record may be incomplete: deliveries from BoldSign are failing."
    elif state.status not in (SEND_FAILED, UNKNOWN) and implies_missing_entries(state.snapshot, record):
        summary += " Our record may be incomplete: some of its events have not reached us."
    return DocumentDetail(document_id, record, summary)
