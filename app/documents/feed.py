"""Reading events: lists, the live feed, and one event in full."""

from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

from app.boldsign.event_types import EVENT_TYPES, By, event_type
from app.boldsign.facts import Environment, Fact
from app.boldsign.json_values import identifier
from app.core import audit
from app.core.rules.audit import Action
from app.core.rules.paging import Page
from app.core.store import counters
from app.core.store.counters import Key
from app.core.store.transactions import reader
from app.documents.rules.sentences import sentence_for
from app.documents.rules.state import fold
from app.documents.rules.timeline import TimelineEntry, entry_for, webhook_entries
from app.documents.store.documents import titles_of
from app.errors import NotFoundError
from app.events.rules.filters import EventFilter
from app.events.rules.subjects import claimed_owners
from app.events.store import events
from app.events.store.compression import decompress
from app.events.store.events import Delivery, Event
from app.events.store.facts import facts_of_documents, facts_of_events
from app.events.store.webhooks import webhook_names
from app.redaction.store.edited_bodies import EditedBody
from app.redaction.store.suppression_lists import suppressions_of

_DELIVERIES_SHOWN = 100
_DELIVERIES_COMPARED = 200


class BodyState(StrEnum):
    AS_RECEIVED = "as_received"
    EDITED = "edited"
    # The body names an erased person and has not been edited yet.
    WITHHELD = "withheld"
    DROPPED = "dropped"


class EventLine(NamedTuple):
    event: Event
    sentence: str
    title: str
    webhook: str


class EventDetail(NamedTuple):
    line: EventLine
    body: bytes
    body_state: BodyState
    deliveries: Sequence[Delivery]
    delivery_count: int
    webhooks: dict[int, str]


def known_types() -> list[str]:
    """BoldSign's documented types, then any others that have arrived."""
    return [*EVENT_TYPES, *sorted({stream.type for stream in events.all_streams(reader())} - set(EVENT_TYPES))]


def environments_with_events() -> set[Environment]:
    return {stream.environment for stream in events.all_streams(reader())}


def feed_position() -> int:
    """The event id up to which every event is committed and on its timeline."""
    return counters.read(reader(), Key.FOLDED_UP_TO)


def delivery_position() -> int:
    return events.last_delivery_id(reader())


def may_have_gained(filters: EventFilter, *, up_to: int, after_delivery: int) -> bool:
    """Whether a later delivery may have made an event with an id of at most `up_to` match `filters`."""
    later = events.deliveries_after(reader(), after_delivery, limit=_DELIVERIES_COMPARED)
    return len(later) == _DELIVERIES_COMPARED or any(
        one.event_id <= up_to and filters.matches(one.webhook_id, one.environment, one.type) for one in later
    )


def list_events(filters: EventFilter, *, cursor: str | None, limit: int, above: int = 0) -> Page[Event]:
    return events.newest_events(reader(), filters, cursor=cursor, above=above, limit=limit)


def delivery_counts(rows: Sequence[Event]) -> dict[int, int]:
    return events.delivery_counts(reader(), [event.id for event in rows])


def lines_for(rows: Sequence[Event]) -> list[EventLine]:
    if not rows:
        return []
    facts = facts_of_events(reader(), [event.id for event in rows])
    entries = {event.boldsign_id: entry_for(facts.get(event.id) or _bare_fact(event)) for event in rows}
    # If an event alone does not show who acted or what changed, its document's other events may.
    unclear = {event.document_id for event in rows if event.document_id and _is_unclear(entries[event.boldsign_id])}
    for document_facts in facts_of_documents(reader(), unclear).values() if unclear else ():
        for entry in webhook_entries(fold(document_facts)):
            entries.update((event_id, entry) for event_id in entry.event_ids if event_id in entries)
    titles = titles_of(reader(), {event.document_id for event in rows if event.document_id})
    webhooks = webhook_names(reader())
    return [
        EventLine(
            event,
            sentence_for(entry := entries[event.boldsign_id]),
            titles.get(event.document_id or "") or entry.snapshot.title,
            webhooks[event.webhook_id],
        )
        for event in rows
    ]


def find(event_id: str) -> Event:
    if event := events.find_event(reader(), identifier(event_id)):
        return event
    raise NotFoundError("No event has that id. If BoldSign sent it, look for it among the rejections.")


def body_state(event: Event) -> BodyState:
    if not event.packed_body:
        return BodyState.DROPPED
    # The feed position is read before the edit, so that a body edited in between is not reported as AS_RECEIVED.
    if event.id > feed_position() and suppressions_of(reader(), claimed_owners(decompress(event.packed_body))):
        return BodyState.WITHHELD
    if edit := reader().get(EditedBody, event.id, populate_existing=True):
        return BodyState.EDITED if edit.edited_at else BodyState.WITHHELD
    return BodyState.AS_RECEIVED


def _body_of(event: Event) -> tuple[bytes, BodyState]:
    state = body_state(event)
    if state in (BodyState.DROPPED, BodyState.WITHHELD):
        return b"", state
    # Reloads the body, in case an erasure has just edited it.
    reader().refresh(event, ["packed_body"])
    return event.packed_body and decompress(event.packed_body), state


def download_body(event_id: str) -> tuple[bytes, BodyState]:
    event = find(event_id)
    body, state = _body_of(event)
    if state is BodyState.DROPPED:
        raise NotFoundError("Retention has dropped this event's body.")
    if state is BodyState.WITHHELD:
        raise NotFoundError("This body names an erased person. It is withheld until it has been forwarded and edited.")
    audit.record_and_commit(Action.DOWNLOAD, f"Downloaded the body of event {event.boldsign_id}")
    return body, state


def detail(event_id: str) -> EventDetail:
    event = find(event_id)
    return EventDetail(
        lines_for([event])[0],
        *_body_of(event),
        events.deliveries_of(reader(), event.id, limit=_DELIVERIES_SHOWN),
        delivery_counts([event]).get(event.id, 0),
        webhook_names(reader()),
    )


def _bare_fact(event: Event) -> Fact:
    return Fact(event.boldsign_id, event.type, int(event.created_at.timestamp()), event.environment)


def _is_unclear(entry: TimelineEntry) -> bool:
    return entry.type in ("Reassigned", "Edited") or (entry.actor is None and event_type(entry.type).by is By.SIGNER)
