"""Lists of documents, and one document's story."""

from collections.abc import Mapping
from datetime import datetime
from enum import StrEnum
from typing import NamedTuple, TypeVar

from app.alerting import webhook_health
from app.alerting.rules.webhook_health import State
from app.boldsign.facts import Environment
from app.boldsign.json_values import identifier, text
from app.boldsign.statuses import SEND_FAILED, STATUS_LOOKS, UNKNOWN
from app.core import time_zone
from app.core.rules.periods import read_bound
from app.core.store.base import reader
from app.documents import search
from app.documents.rules.comparison import implies_missing_entries
from app.documents.rules.filters import DocumentFilter
from app.documents.rules.milestones import Attention, Milestone, is_open
from app.documents.rules.record import Story, story_of
from app.documents.rules.search import search_words
from app.documents.rules.summary import summarise
from app.documents.store import documents
from app.documents.store.lists import newest_documents
from app.errors import InputError, NotFoundError
from app.events.store.facts import facts_of_documents
from app.events.store.tombstones import purged_among

E = TypeVar("E", bound=StrEnum)


class DocumentDetail(NamedTuple):
    id: str
    story: Story
    summary: str


def document_filter(typed: Mapping[str, str], environment: Environment | None, *, now: datetime) -> DocumentFilter:
    """From a page's query, the API's or a command's options, which share these names."""
    zone, attention = time_zone.current(), _one_of(Attention, typed, "attention")
    return DocumentFilter(
        environment,
        _status_named(typed.get("status", "")),
        text(typed.get("sender")).lower() or None,
        _one_of(Milestone, typed, "date") or Milestone.CREATED,
        read_bound(typed.get("since", ""), zone, is_end=False),
        read_bound(typed.get("until", ""), zone, is_end=True),
        was_viewed=typed.get("viewed", "").strip().lower() in ("yes", "true", "1"),
        attention=(attention, now) if attention else None,
    )


def environments_with_documents() -> set[Environment]:
    return {environment for environment in Environment if documents.has_documents(reader(), environment)}


def list_documents(query: str, wanted: DocumentFilter, *, cursor: str | None, limit: int) -> search.Results:
    if search_words(query):
        return search.find(query, wanted, cursor=cursor, limit=limit)
    return search.Results(newest_documents(reader(), wanted, cursor=cursor, limit=limit))


def detail(document_id: str, *, now: datetime) -> DocumentDetail:
    document_id = identifier(document_id)
    facts = facts_of_documents(reader(), [document_id]).get(document_id)
    if not facts and purged_among(reader(), [document_id]):
        raise NotFoundError(
            "This document finished long ago, and retention has dropped it. BoldSign may still have it."
        )
    if not facts:
        raise NotFoundError("signwatch has heard of no document with that id.")
    story = story_of(facts)
    summary = summarise(*story, now=now.astimezone(time_zone.current()))
    if doubt := _doubt(story, now):
        summary += f" Our record may be incomplete: {doubt}."
    return DocumentDetail(document_id, story, summary)


def _doubt(story: Story, now: datetime) -> str:
    if is_open(story.state):
        for one in webhook_health.of_webhooks(now=now):
            if (one.live if story.state.environment is Environment.LIVE else one.test).state is State.FAILING:
                return "deliveries from BoldSign are failing"
    if story.state.status not in (SEND_FAILED, UNKNOWN) and implies_missing_entries(story.state.snapshot, story):
        return "some of its events have not reached us"
    return ""


def _status_named(typed: str) -> str | None:
    """`in progress` and `INPROGRESS` both mean InProgress. A status that we do not know is taken as typed."""
    spellings = {status.replace(" ", "").casefold(): status for status in STATUS_LOOKS}
    return spellings.get(typed.replace(" ", "").casefold()) or text(typed) or None


def _one_of(kind: type[E], typed: Mapping[str, str], name: str) -> E | None:
    value = typed.get(name, "").strip().lower()
    try:
        return kind(value) if value else None
    except ValueError:
        raise InputError(f"{name} is one of: {', '.join(kind)}.") from None
