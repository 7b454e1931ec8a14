"""Reads new events into facts, and folds the documents that they touch."""

import logging
from collections.abc import Callable, Sequence
from datetime import UTC, datetime, timedelta

from sqlalchemy.orm import Session

from app.boldsign.facts import Fact
from app.boldsign.payload import read_fact
from app.core import leases
from app.core.concurrency import yield_to_loop
from app.core.store import counters
from app.core.store.counters import Key
from app.core.store.transactions import reader, write_transaction
from app.documents import subjects
from app.documents.rows import refold
from app.documents.store.webhook_scopes import save_scopes
from app.events.rules.subjects import scope_of
from app.events.store.compression import decompress
from app.events.store.events import last_event_id, received_from
from app.events.store.facts import RawEvent, events_after, owners_between, save_facts
from app.redaction import edits

log = logging.getLogger(__name__)

_SMALL_BACKLOG = 100
_BATCH = 200
_FOLDED_TOGETHER = 4000
_DOCUMENTS_AT_ONCE = 50
_LEASE_SECONDS = 5
_BURST_EVENTS = 100
_MAX_LAG = timedelta(seconds=10)


def backlog() -> int:
    """Roughly how many events are not on their timelines yet."""
    return max(0, last_event_id(reader()) - counters.read(reader(), Key.FOLDED_UP_TO))


def behind_since() -> datetime | None:
    """When the oldest event that pages do not show yet arrived, if it has waited longer than a burst may make it."""
    oldest = _oldest_unfolded_at()
    return oldest if oldest and datetime.now(UTC) - oldest > _MAX_LAG else None


def _oldest_unfolded_at() -> datetime | None:
    return received_from(reader(), counters.read(reader(), Key.FOLDED_UP_TO) + 1)


def tick() -> None:
    """The scheduled job. Skips work during a burst of deliveries, and any stage whose lease another worker holds."""
    if not (behind := backlog()) or _is_burst():
        return
    if behind <= _SMALL_BACKLOG:
        _project_few()
        return
    # Both stages are idempotent. The leases only let two workers share a long backlog, one stage each.
    for name, step in (("reading", _read_some), ("folding", _fold_some)):
        with leases.claimed(name, seconds=_LEASE_SECONDS) as claim:
            while claim and step() and not _is_burst():
                claim.keep_alive()


def catch_up(between_batches: Callable[[], None] = lambda: None) -> None:
    """Projects every event stored so far. Ignores the leases, repeating another worker's work rather than waiting."""
    target = last_event_id(reader())
    if 0 < backlog() <= _SMALL_BACKLOG:
        _project_few()
    for counter, step in ((Key.FACTS_UP_TO, _read_some), (Key.FOLDED_UP_TO, _fold_some)):
        while counters.read(reader(), counter) < target and step():
            between_batches()


def _project_few() -> None:
    """Reads and folds a small backlog in one transaction, so that an event appears everywhere at once."""
    after = counters.read(reader(), Key.FOLDED_UP_TO)
    events = events_after(reader(), after, limit=_SMALL_BACKLOG)
    # Parsed outside the write transaction, which blocks deliveries while it is open.
    facts = read_facts(events)
    with write_transaction() as session:
        if events and counters.read(session, Key.FOLDED_UP_TO) == after:
            save(session, events, facts)
            document_ids, keys = owners_between(session, after, events[-1].id)
            refold(session, document_ids)
            subjects.refold(session, keys)
            mark_done(session, events[-1].id)


def _read_some() -> bool:
    after = counters.read(reader(), Key.FACTS_UP_TO)
    if not (events := events_after(reader(), after, limit=_BATCH)):
        return False
    facts = read_facts(events)
    yield_to_loop()
    with write_transaction() as session:
        if counters.read(session, Key.FACTS_UP_TO) == after:
            save(session, events, facts)
            counters.write(session, Key.FACTS_UP_TO, events[-1].id)
    yield_to_loop()
    return True


def _fold_some() -> bool:
    """Folds the next range of events, each affected document only once. Returns False if there was nothing to do."""
    after = counters.read(reader(), Key.FOLDED_UP_TO)
    if (up_to := min(counters.read(reader(), Key.FACTS_UP_TO), after + _FOLDED_TOGETHER)) <= after:
        return False
    document_ids, keys = owners_between(reader(), after, up_to)
    for start in range(0, len(document_ids) or 1, _DOCUMENTS_AT_ONCE):
        with write_transaction() as session:
            refold(session, document_ids[start : start + _DOCUMENTS_AT_ONCE])
            if start + _DOCUMENTS_AT_ONCE >= len(document_ids):
                subjects.refold(session, keys)
                mark_done(session, up_to)
        yield_to_loop()
    return True


def _is_burst() -> bool:
    """Whether to yield to the receiver: over 1,000 events a second are arriving, and the lag is under `_MAX_LAG`."""
    now = datetime.now(UTC)
    start = last_event_id(reader()) - _BURST_EVENTS
    recent = received_from(reader(), start) if start > 0 else None
    if recent is None or abs(now - recent) > timedelta(milliseconds=_BURST_EVENTS):
        return False
    oldest_unread = _oldest_unfolded_at()
    return oldest_unread is not None and now - oldest_unread < _MAX_LAG


def mark_done(session: Session, event_id: int) -> None:
    """Records that every event up to `event_id` has its fact and is on its timeline."""
    for counter in (Key.FACTS_UP_TO, Key.FOLDED_UP_TO):
        counters.write(session, counter, max(event_id, counters.read(session, counter)))


def save(session: Session, events: Sequence[RawEvent], facts: dict[int, Fact]) -> None:
    edits.redact_new_events(session, events, facts)
    save_facts(session, events, facts)
    save_scopes(session, list({(one.webhook_id, scope_of(facts[one.id])) for one in events if one.document_id}))


def read_facts(events: Sequence[RawEvent]) -> dict[int, Fact]:
    facts = {}
    for row_id, event_id, event_type, environment, created_at, _, _, packed_body in events:
        at = int(created_at.timestamp())
        try:
            body = decompress(packed_body)
            facts[row_id] = read_fact(body, event_id=event_id, event_type=event_type, at=at, environment=environment)
        except Exception:
            log.exception("Event %s could not be read, and is shown without its details", event_id)
            facts[row_id] = Fact(event_id, event_type, at, environment)
    return facts
