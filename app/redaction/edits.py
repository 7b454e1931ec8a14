"""Edits what is stored of erased people, and keeps them out when an event, a refusal or a reply brings them again.

A body that a destination is still owed is withheld instead: kept as received, shown to nobody, and edited once it has
been sent or given up.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from typing import NamedTuple, TypeVar

from sqlalchemy.orm import Session

from app.boldsign.facts import Fact
from app.boldsign.payload import fact_of
from app.core import clock
from app.core.store.base import reader
from app.core.store.outbox import Parcel
from app.core.store.transactions import flush_log, one_of_many, write_transaction
from app.documents.store.subjects import facts_of_subjects
from app.events.rules.subjects import claimed_owners, owner_of
from app.events.store import facts as stored
from app.events.store.compression import pack, unpack_if_whole
from app.events.store.events import bodies_of
from app.events.store.facts import RawEvent
from app.forwarding.store import destinations
from app.forwarding.store.destinations import PARCEL_EVENT_ID, Attempt
from app.privacy.store import erasure
from app.redaction.rules.bodies import REMOVED, details_in, erase_from_body, erase_from_reply
from app.redaction.rules.facts import erase_from_fact, eraser_for
from app.redaction.rules.free_text import TextEraser
from app.redaction.rules.suppression import Traces

K = TypeVar("K")
Old = TypeVar("Old")
New = TypeVar("New")

# Searching a stranger's text word by word holds the write lock, so a larger body is removed unread.
_LARGEST_HELD = 128 * 1024
_TOO_LARGE = b"This body is about an erased person's document and was too large to edit, so all of it was removed."
_GIVEN_UP = "Not sent within the retry period, and then edited by an erasure."


class Edits(NamedTuple):
    """What would change, and nothing that would not. Keys are event ids, but attempt ids for replies."""

    owners: Mapping[int, str]
    erasers: dict[str, TextEraser]
    facts: dict[int, Fact]
    # By document and kind.
    snapshots: dict[tuple[str, str], Fact]
    bodies: dict[int, bytes]
    withheld: set[int]
    replies: dict[int, str]

    @property
    def changed_owners(self) -> set[str]:
        return {self.owners[key] for key in (*self.facts, *self.bodies)} | {owner for owner, _ in self.snapshots}


def plan(
    session: Session, traces: Mapping[str, Traces], owners: Mapping[int, str], unsaved: Mapping[int, Fact] | None = None
) -> Edits:
    """For these events, and their owners' API replies. It writes nothing, so a preview can call it too."""
    facts = stored.facts_of_events(session, owners) | {key: unsaved[key] for key in owners if unsaved}
    bodies = {key: unpack_if_whole(packed) for key, (_, packed) in bodies_of(session, list(owners)).items()}
    for key, body in bodies.items():
        _learn(body or b"", traces[owners[key]])
    unread = {key: fact_of(body) for key, body in bodies.items() if body and key not in facts}
    erasers = _erasers(session, traces, [(owners[key], fact) for key, fact in (facts | unread).items()])
    edited = _changed(bodies, lambda key, old: REMOVED if old is None else erase_from_body(old, erasers[owners[key]]))
    snapshots = {(owner, fact.id): fact for owner, fact in stored.snapshots_of(session, traces)}
    attempts = {one.id: one for one in destinations.replies_to(session, owners)}

    def without_them(attempt_id: int, reply: str) -> str:
        event_id = attempts[attempt_id].event_id
        return erase_from_reply(reply, erasers[owners[event_id]], has_body=event_id in bodies)

    return Edits(
        owners,
        erasers,
        _changed(facts, lambda key, old: erase_from_fact(old, erasers[owners[key]])),
        _changed(snapshots, lambda key, old: erase_from_fact(old, erasers[key[0]])),
        edited,
        destinations.owed_among(session, edited) - erasure.edited_among(session, edited),
        _changed({one.id: one.reply for one in attempts.values()}, without_them),
    )


def apply(session: Session, edits: Edits) -> None:
    stored.replace_facts(session, edits.facts)
    for (owner, _), fact in edits.snapshots.items():
        stored.save_snapshots(session, {owner: fact})
    for key in edits.bodies.keys() - edits.withheld:
        erasure.save_edit(session, key, edits.owners[key], pack(edits.bodies[key]), now=datetime.now(UTC))
    erasure.stop_withholding(session, edits.owners.keys() - edits.withheld)
    erasure.withhold(session, {key: edits.owners[key] for key in edits.withheld})
    destinations.save_replies(session, edits.replies)
    erasure.save_traces(session, (eraser.traces for eraser in edits.erasers.values()))


def keep_out_of_events(session: Session, events: Sequence[RawEvent], facts: dict[int, Fact]) -> None:
    """Edits `facts` in place. Call it in the transaction that saves them, so that no erasure can come between."""
    owners = {event.id: owner_of(event.document_id, facts[event.id]) for event in events}
    if traces := erasure.traces_of(session, owners.values()):
        edits = plan(session, traces, {key: owner for key, owner in owners.items() if owner in traces}, facts)
        facts.update(edits.facts)
        apply(session, edits._replace(facts={}))


def keep_out_of_replies(session: Session, facts: Mapping[str, Fact]) -> dict[str, Fact]:
    """For the documents API's replies, by document id."""
    traces = erasure.traces_of(session, facts)
    erasers = _erasers(session, traces, [(owner, facts[owner]) for owner in traces])
    erasure.save_traces(session, traces.values())
    return {owner: erase_from_fact(fact, erasers[owner]) if owner in erasers else fact for owner, fact in facts.items()}


def keep_out_of_attempts(session: Session, attempts: Sequence[Attempt]) -> None:
    """A destination's reply may quote what it was sent."""
    answered = [attempt for attempt in attempts if attempt.status and attempt.reply]
    if answered and erasure.has_traces(session):
        owners = stored.owners_by_event(session, [attempt.event_id for attempt in answered])
        erasers = _erasers(session, erasure.traces_of(session, owners.values()), [])
        for attempt in answered:
            if eraser := erasers.get(owners.get(attempt.event_id, "")):
                attempt.reply = erase_from_reply(attempt.reply, eraser)


def keep_out_of_held(session: Session, bodies: Mapping[int, bytes]) -> dict[int, bytes]:
    """Returns those of the rejected bodies that had to be edited."""
    if not erasure.has_traces(session):
        return {}
    claims = {key: claimed_owners(body) for key, body in bodies.items()}
    for claimed in claims.values():
        # A body that is cut short may still have its event's id.
        claimed.update(stored.owners_by_event(session, stored.ids_of_events(session, claimed)).values())
    traces = erasure.traces_of(session, set().union(*claims.values()))
    return _changed(
        bodies, lambda key, old: held_without(session, old, map(traces.__getitem__, claims[key] & traces.keys()))
    )


def held_without(session: Session, body: bytes, everyone: Iterable[Traces]) -> bytes:
    for known in everyone:
        if len(body) > _LARGEST_HELD:
            return _TOO_LARGE
        # A copy, because anyone can write such a body, and what it teaches must reach no real document.
        traces = _learn(body, Traces(known.owner, known.marks))
        erasers = _erasers(session, {known.owner: traces}, [(known.owner, fact_of(body))])
        body = erase_from_body(body, erasers[known.owner])
    return body


def edit_withheld() -> None:
    if not erasure.withheld_ids(reader(), limit=1):
        return
    _give_up_overdue()
    has_edited = False
    while due := erasure.no_longer_owed(reader(), limit=20):
        with one_of_many() as session:
            apply(session, plan(session, erasure.traces_of(session, due.values()), due))
        has_edited = True
    if has_edited:
        flush_log()


def _give_up_overdue() -> None:
    """A paused destination never fails an event, but must not hold an erasure up for ever."""
    periods = {one.id: timedelta(days=one.retry_days) for one in destinations.all_destinations(reader())}
    for destination_id, period in periods.items():
        if not (too_old := clock.give_up_before(period)):
            return
        overdue = [*destinations.waiting(destination_id), Parcel.created_at < too_old]
        overdue.append(PARCEL_EVENT_ID.in_(erasure.WITHHELD))
        if destinations.count_parcels(reader(), overdue)[0]:
            with write_transaction() as session:
                destinations.change_parcels(session, overdue, finished_at=datetime.now(UTC), problem=_GIVEN_UP)


def _changed(values: Mapping[K, Old], edit: Callable[[K, Old], New]) -> dict[K, New]:
    return {key: new for key, old in values.items() if (new := edit(key, old)) != old}


def _learn(body: bytes, traces: Traces) -> Traces:
    for detail in details_in(body, traces):
        traces.add_detail(detail)
    return traces


def _erasers(session: Session, traces: Mapping[str, Traces], more: Iterable[tuple[str, Fact]]) -> dict[str, TextEraser]:
    """All of an owner's facts are read, because one event may name a row by an id that only another explains."""
    if not traces:
        return {}
    facts = defaultdict(list, facts_of_subjects(session, traces) | stored.facts_of_documents(session, traces))
    for owner, fact in more:
        facts[owner].append(fact)
    return {owner: eraser_for(known, list(dict.fromkeys(facts[owner]))) for owner, known in traces.items()}
