"""Edits what is stored of erased people, and keeps them out when an event, a refusal or a reply brings them again.

A body that a destination is still owed is withheld instead: kept as received, shown to nobody, and edited once it has
been sent or given up.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import UTC, datetime
from typing import NamedTuple, TypeVar

from sqlalchemy.orm import Session

from app.boldsign.facts import Fact
from app.boldsign.payload import fact_of
from app.events.rules.subjects import claimed_owners, owner_of
from app.events.store import facts as stored
from app.events.store.compression import pack, unpack_if_whole
from app.events.store.events import bodies_of
from app.events.store.facts import RawEvent, facts_of_subjects
from app.forwarding.store import destinations, queue
from app.forwarding.store.destinations import Attempt
from app.redaction.rules.bodies import REMOVED, details_in, erase_from_body, erase_from_reply, is_unsearchable
from app.redaction.rules.facts import erase_from_fact, eraser_for
from app.redaction.rules.free_text import TextEraser
from app.redaction.rules.suppression import Traces
from app.redaction.store import edited_bodies, suppression

K = TypeVar("K")
Old = TypeVar("Old")
New = TypeVar("New")

# Searching a stranger's text word by word holds the write lock, so a larger body is removed unread.
_LARGEST_HELD = 128 * 1024
_TOO_LARGE = b"This body is about an erased person's document and was too large to edit, so all of it was removed."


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
        event_id, is_cut = attempts[attempt_id].event_id, attempts[attempt_id].is_reply_cut
        return erase_from_reply(reply, erasers[owners[event_id]], is_cut=is_cut, has_body=event_id in bodies)

    return Edits(
        owners,
        erasers,
        _changed(facts, lambda key, old: erase_from_fact(old, erasers[owners[key]])),
        _changed(snapshots, lambda key, old: erase_from_fact(old, erasers[key[0]])),
        edited,
        queue.owed_among(session, edited) - edited_bodies.edited_among(session, edited),
        _changed({one.id: one.reply for one in attempts.values()}, without_them),
    )


def apply(session: Session, edits: Edits) -> None:
    stored.replace_facts(session, edits.facts)
    for (owner, _), fact in edits.snapshots.items():
        stored.save_snapshots(session, {owner: fact})
    for key in edits.bodies.keys() - edits.withheld:
        edited_bodies.save_edit(session, key, edits.owners[key], pack(edits.bodies[key]), now=datetime.now(UTC))
    edited_bodies.stop_withholding(session, edits.owners.keys() - edits.withheld)
    edited_bodies.withhold(session, {key: edits.owners[key] for key in edits.withheld})
    destinations.save_replies(session, edits.replies)
    suppression.save_traces(session, (eraser.traces for eraser in edits.erasers.values()))


def keep_out_of_events(session: Session, events: Sequence[RawEvent], facts: dict[int, Fact]) -> None:
    """Edits `facts` in place. Call it in the transaction that saves them, so that no erasure can come between."""
    owners = {event.id: owner_of(event.document_id, facts[event.id]) for event in events}
    if traces := suppression.traces_of(session, owners.values()):
        edits = plan(session, traces, {key: owner for key, owner in owners.items() if owner in traces}, facts)
        facts.update(edits.facts)
        apply(session, edits._replace(facts={}))


def keep_out_of_replies(session: Session, facts: Mapping[str, Fact]) -> dict[str, Fact]:
    """For the documents API's replies, by document id."""
    traces = suppression.traces_of(session, facts)
    erasers = _erasers(session, traces, [(owner, facts[owner]) for owner in traces])
    suppression.save_traces(session, traces.values())
    return {owner: erase_from_fact(fact, erasers[owner]) if owner in erasers else fact for owner, fact in facts.items()}


def keep_out_of_attempts(session: Session, attempts: Sequence[Attempt]) -> None:
    """A destination's reply may quote what it was sent."""
    answered = [attempt for attempt in attempts if attempt.status and attempt.reply]
    if answered and suppression.has_traces(session):
        owners = stored.owners_by_event(session, [attempt.event_id for attempt in answered])
        erasers = _erasers(session, suppression.traces_of(session, owners.values()), [])
        for attempt in answered:
            if eraser := erasers.get(owners.get(attempt.event_id, "")):
                attempt.reply = erase_from_reply(attempt.reply, eraser, is_cut=attempt.is_reply_cut)


def keep_out_of_held(session: Session, bodies: Mapping[int, bytes]) -> dict[int, bytes]:
    """Returns those of the rejected bodies that had to be edited."""
    if not suppression.has_traces(session):
        return {}
    claims = {key: claimed_owners(body) for key, body in bodies.items()}
    for claimed in claims.values():
        # A body that is cut short may still have its event's id.
        claimed.update(stored.owners_by_event(session, stored.ids_of_events(session, claimed)).values())
    traces = suppression.traces_of(session, set().union(*claims.values()))
    everyone = {key: [traces[owner] for owner in claimed & traces.keys()] for key, claimed in claims.items()}
    return _changed(bodies, lambda key, old: held_without(session, old, everyone[key])[0])


def held_without(session: Session, body: bytes, everyone: Sequence[Traces]) -> tuple[bytes, list[TextEraser]]:
    """The edited body, and the erasers that know what they changed in it."""
    if is_unsearchable(body):
        return REMOVED, []
    if everyone and len(body) > _LARGEST_HELD:
        return _TOO_LARGE, []
    erasers = []
    for known in everyone:
        # A copy, because anyone can write such a body, and what it teaches must reach no real document.
        traces = _learn(body, Traces(known.owner, known.marks))
        erasers.append(_erasers(session, {known.owner: traces}, [(known.owner, fact_of(body))])[known.owner])
        body = erase_from_body(body, erasers[-1])
    return body, erasers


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
