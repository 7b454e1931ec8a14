"""Puts events in each destination's queue: once as they arrive, and again when an admin replays them.

Each destination follows the deliveries by id, and moves its place in the transaction that queues them.
So no crash can come between storing and queuing, and the answer to BoldSign does none of this work.
"""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.core import audit, time_zone
from app.core.concurrency import give_way
from app.core.rules.audit import Action
from app.core.rules.periods import read_bound
from app.core.rules.wording import plural
from app.core.store.base import reader
from app.core.store.outbox import Parcel
from app.core.store.transactions import write_transaction
from app.documents import feed
from app.documents.feed import BodyState
from app.errors import InputError
from app.events.store.events import Delivery, last_delivery_id
from app.forwarding import destinations
from app.forwarding.store.destinations import (
    CARRIER,
    PARCEL_EVENT_ID,
    Destination,
    change_parcels,
    count_events,
    count_parcels,
    failed,
    matching_deliveries,
    parcels_for,
    topic_of,
)
from app.privacy.store.erasure import is_replayable

_BATCH = 500


class Replay(NamedTuple):
    """One event, a range of arrival times, or, with neither, all that failed."""

    event_id: str = ""
    since: str = ""
    until: str = ""


def queue_new(destination_id: int, *, now: datetime) -> None:
    is_behind = True
    while is_behind:
        with write_transaction() as session:
            if not (destination := session.get(Destination, destination_id)):
                return
            latest = last_delivery_id(session)
            up_to = min(latest, destination.queued_up_to + _BATCH)
            new = matching_deliveries(
                session, destination, Delivery.id > destination.queued_up_to, Delivery.id <= up_to, limit=_BATCH
            )
            _enqueue(session, destination, new, again=False, now=now)
            destination.queued_up_to, is_behind = up_to, up_to < latest
        give_way()


def count(destination_id: int, what: Replay) -> int:
    destination = destinations.get(destination_id)
    if what == Replay():
        return count_parcels(reader(), _replayable_failures(destination))[0]
    return count_events(reader(), destination, *_chosen(what))


def replay(destination_id: int, what: Replay, *, now: datetime) -> int:
    total, destination = count(destination_id, what), destinations.get(destination_id)
    audit.record_alone(Action.REPLAY, f"Replayed {plural(total, 'event')} to “{destination.name}”")
    if what == Replay():
        with write_transaction() as session:
            change_parcels(session, _replayable_failures(destination), **_afresh(now))
        return total
    chosen, after = [*_chosen(what), Delivery.id <= last_delivery_id(reader())], 0
    while batch := matching_deliveries(reader(), destination, Delivery.id > after, *chosen, limit=_BATCH):
        with write_transaction() as session:
            _enqueue(session, destination, batch, again=True, now=now)
        after = batch[-1].id
        give_way()
    return total


def _replayable_failures(destination: Destination) -> list[sa.ColumnElement[bool]]:
    return [*failed(destination.id), is_replayable(PARCEL_EVENT_ID)]


def _chosen(what: Replay) -> list[sa.ColumnElement[bool]]:
    if what.event_id:
        event = feed.find(what.event_id)
        if feed.body_state(event) is not BodyState.AS_RECEIVED:
            raise InputError("Its body has been dropped, or names an erased person, so it cannot be replayed.")
        return [Delivery.event_id == event.id]
    zone = time_zone.current()
    since, until = read_bound(what.since, zone, is_end=False), read_bound(what.until, zone, is_end=True)
    if since is None or (until and until <= since):
        raise InputError("A range needs a start, and an end that is later or left blank.")
    return [
        is_replayable(Delivery.event_id),
        Delivery.received_at >= since,
        *([Delivery.received_at < until] if until else []),
    ]


def _afresh(now: datetime) -> dict[str, object]:
    return {"created_at": now, "attempts": 0, "next_attempt_at": None, "finished_at": None, "problem": ""}


def _enqueue(
    session: Session,
    destination: Destination,
    deliveries: Sequence[sa.Row[int, int, int, str]],
    *,
    again: bool,
    now: datetime,
) -> None:
    queue = str(destination.id)
    known = {one.topic: one for one in parcels_for(session, {row.event_id for row in deliveries}) if one.queue == queue}
    if again and known:
        change_parcels(session, [Parcel.id.in_([one.id for one in known.values()])], **_afresh(now))
    new = {}
    for _, event_id, webhook_id, fingerprint in deliveries:
        if topic_of(event_id) not in known and event_id not in new:
            payload = {"event_id": event_id, "webhook_id": webhook_id, "fingerprint": fingerprint}
            new[event_id] = {
                "carrier": CARRIER,
                "queue": queue,
                "topic": topic_of(event_id),
                "payload": payload,
                **_afresh(now),
            }
    if new:
        session.execute(sa.insert(Parcel), list(new.values()))
