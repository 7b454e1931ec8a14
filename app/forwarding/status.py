"""Forwarding status, for pages and the API."""

from datetime import datetime
from statistics import median
from typing import NamedTuple

from app.core.rules.paging import Page
from app.core.store.outbox import OutboxMessage
from app.core.store.transactions import reader
from app.events.store.events import Event, events_by_id
from app.forwarding import destinations
from app.forwarding.store import queue
from app.forwarding.store.destinations import Attempt, Destination, all_destinations, latest_attempts

RECENT_ATTEMPTS = 200


class DestinationStatus(NamedTuple):
    destination: Destination
    state: str
    # False if its URL, secret and headers were encrypted with another key.
    readable: bool
    backlog: int
    backlog_since: datetime | None
    failed: int
    # This field and the next cover the latest RECENT_ATTEMPTS attempts.
    success_rate: float | None
    median_ms: int | None


def of_all() -> list[DestinationStatus]:
    return [of(destination) for destination in all_destinations(reader())]


def of(destination: Destination) -> DestinationStatus:
    latest = latest_attempts(reader(), destination.id, limit=RECENT_ATTEMPTS).items
    recent = [one for one in latest if one.duration_ms is not None]
    readable = destinations.credentials_of(destination) is not None
    is_failing = destination.failing_since or not readable
    return DestinationStatus(
        destination,
        "paused" if destination.paused else "failing" if is_failing else "forwarding",
        readable,
        *queue.backlog(reader(), destination.id),
        queue.count_failed(reader(), destination.id),
        sum(one.accepted for one in recent) / len(recent) if recent else None,
        round(median(one.duration_ms or 0 for one in recent)) if recent else None,
    )


def attempts(destination_id: int, *, cursor: str | None, limit: int) -> Page[tuple[Attempt, Event]]:
    page = latest_attempts(reader(), destinations.get(destination_id).id, cursor=cursor, limit=limit)
    events = events_by_id(reader(), [row.event_id for row in page.items])
    return page.map(lambda row: (row, events[row.event_id]))


def of_event(event: Event) -> list[tuple[Destination, OutboxMessage]]:
    messages = {message.queue: message for message in queue.messages_for(reader(), [event.id])}
    return [(one, messages[str(one.id)]) for one in all_destinations(reader()) if str(one.id) in messages]
