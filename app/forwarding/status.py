"""How forwarding is going, for pages, the API and incidents."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from statistics import median
from typing import NamedTuple

from app.alerting.rules.incidents import Concern, Kind, Trouble
from app.core.rules.paging import Page, page_of, read_cursor
from app.core.store.base import reader
from app.core.store.outbox import Parcel
from app.events.store.events import Event, events_by_id
from app.forwarding import destinations
from app.forwarding.store import destinations as store
from app.forwarding.store.destinations import Attempt, Destination

RECENT_ATTEMPTS = 200
_INCIDENT_AFTER = timedelta(minutes=15)


class Report(NamedTuple):
    destination: Destination
    state: str
    backlog: int
    backlog_since: datetime | None
    failed: int
    # Over its latest attempts.
    success_rate: float | None
    median_ms: int | None


def of_all() -> list[Report]:
    return [of(destination) for destination in store.all_destinations(reader())]


def of(destination: Destination) -> Report:
    recent = [
        one
        for one in store.latest_attempts(reader(), destination.id, limit=RECENT_ATTEMPTS)
        if one.duration_ms is not None
    ]
    return Report(
        destination,
        "paused" if destination.paused else "failing" if destination.failing_since else "forwarding",
        *store.count_parcels(reader(), store.waiting(destination.id)),
        store.count_parcels(reader(), store.failed(destination.id))[0],
        sum(one.accepted for one in recent) / len(recent) if recent else None,
        round(median(one.duration_ms or 0 for one in recent)) if recent else None,
    )


def attempts(destination_id: int, *, cursor: str | None, limit: int) -> Page[tuple[Attempt, Event]]:
    below = read_cursor(cursor)[0] if cursor else None
    rows = store.latest_attempts(reader(), destinations.get(destination_id).id, below=below, limit=limit + 1)
    events = events_by_id(reader(), [row.event_id for row in rows])
    return page_of(rows, limit, lambda row: (row.id,)).map(lambda row: (row, events[row.event_id]))


def of_event(event: Event) -> list[tuple[Destination, Parcel]]:
    parcels = {parcel.queue: parcel for parcel in store.parcels_for(reader(), [event.id])}
    return [(one, parcels[str(one.id)]) for one in store.all_destinations(reader()) if str(one.id) in parcels]


def troubles(*, now: datetime) -> Iterator[tuple[Concern, Trouble]]:
    for one in store.all_destinations(reader()):
        if one.failing_since and now - one.failing_since >= _INCIDENT_AFTER:
            detail = f"The destination “{one.name}” has accepted no event for over 15 minutes."
            yield (
                Concern(Kind.FORWARDING_FAILING, destination_id=one.id),
                Trouble(one.failing_since, now, detail=detail),
            )
