"""Puts events in each destination's queue: once as they arrive, and again when an admin replays them.

Each destination has a cursor over delivery ids (`queued_up_to`), advanced in the transaction that queues them.
A crash therefore loses no event, and queuing adds nothing to the receiver's response time.
"""

from datetime import UTC, datetime

from app.core import audit, changes, time_zone
from app.core.concurrency import yield_to_loop
from app.core.rules.audit import Action
from app.core.rules.periods import parse_date_bound
from app.core.rules.wording import plural
from app.core.store import counters
from app.core.store.counters import Key
from app.core.store.transactions import reader, write_transaction
from app.documents import feed
from app.documents.feed import BodyState
from app.errors import InputError, UnchangedError
from app.events.store.events import last_delivery_id
from app.forwarding import destinations
from app.forwarding.rules.settings import Replay
from app.forwarding.store import queue
from app.forwarding.store.destinations import Destination

_BATCH = 500
_REPLAYED_SINCE = "Not queued again: events were replayed to this destination after this preview. Preview once more."


def queue_new(destination_id: int) -> None:
    is_behind = True
    while is_behind:
        with write_transaction() as session:
            if not (destination := session.get(Destination, destination_id)):
                return
            latest = last_delivery_id(session)
            up_to = min(latest, destination.queued_up_to + _BATCH)
            new = queue.deliveries_for(session, destination, destination.queued_up_to, up_to, limit=_BATCH)
            queue.enqueue(session, destination_id, new, again=False, now=datetime.now(UTC))
            destination.queued_up_to, is_behind = up_to, up_to < latest
        yield_to_loop()


def count(destination_id: int, what: Replay) -> int:
    destination = destinations.get(destination_id)
    if what.is_of_failures:
        return queue.count_failed(reader(), destination_id, only_replayable=True)
    return queue.count_selected(reader(), destination, _selection(what))


def replays_so_far(destination_id: int) -> int:
    """A preview carries this as its version, so that it can be confirmed only once."""
    return counters.read(reader(), Key.REPLAYS, of=str(destination_id))


def replay(destination_id: int, what: Replay) -> int:
    now = datetime.now(UTC)
    total, destination = count(destination_id, what), destinations.get(destination_id)
    if not total:
        raise UnchangedError("Nothing was queued: none of those events can be replayed, or there are none.")
    with write_transaction() as session:
        changes.require_seen(counters.add(session, Key.REPLAYS, 1, of=str(destination_id)) - 1, _REPLAYED_SINCE)
        audit.record(session, Action.REPLAY, f"Replayed {plural(total, 'event')} to “{destination.name}”")
        if what.is_of_failures:
            queue.requeue_failed(session, destination_id, now=now)
            return total
    selection, after, up_to = _selection(what), 0, last_delivery_id(reader())
    while batch := queue.deliveries_for(reader(), destination, after, up_to, selection, limit=_BATCH):
        with write_transaction() as session:
            queue.enqueue(session, destination_id, batch, again=True, now=now)
        after = batch[-1].id
        yield_to_loop()
    return total


def _selection(what: Replay) -> queue.Selection:
    if what.event_id:
        event = feed.find(what.event_id)
        if feed.body_state(event) is not BodyState.AS_RECEIVED:
            raise InputError("Its body has been dropped, or names an erased person, so it cannot be replayed.")
        return queue.Selection(event.id)
    zone = time_zone.current()
    since, until = parse_date_bound(what.since, zone, is_end=False), parse_date_bound(what.until, zone, is_end=True)
    if since is None or (until and until <= since):
        raise InputError("A range needs a start, and an end that is later or left blank.")
    return queue.Selection(since=since, until=until)
