"""Redacts erased people from stored data, and from the events, rejections and replies that arrive later.

A body that a destination is still owed is withheld (kept as received, shown to nobody) and is edited afterwards.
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
from app.events.store.compression import compress, try_decompress
from app.events.store.events import bodies_of
from app.events.store.facts import RawEvent, facts_of_subjects
from app.forwarding.store import destinations, queue
from app.forwarding.store.destinations import Attempt
from app.redaction.rules.bodies import REMOVED, details_in, is_unsearchable, redact_body, redact_reply
from app.redaction.rules.facts import redact_fact, redactor_for
from app.redaction.rules.free_text import TextRedactor
from app.redaction.rules.suppression import SuppressionList
from app.redaction.store import edited_bodies, suppression_lists

K = TypeVar("K")
Old = TypeVar("Old")
New = TypeVar("New")

# Rejected bodies are untrusted and are searched under the write lock, so a larger one is removed unread.
_LARGEST_HELD = 128 * 1024
_TOO_LARGE = b"This body is about an erased person's document and was too large to edit, so all of it was removed."


class Edits(NamedTuple):
    """Planned changes; unchanged values are left out. Keys are event ids, except that `replies` uses attempt ids."""

    owners: Mapping[int, str]
    redactors: dict[str, TextRedactor]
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
    session: Session,
    suppression: Mapping[str, SuppressionList],
    owners: Mapping[int, str],
    unsaved: Mapping[int, Fact] | None = None,
) -> Edits:
    """Plans the edits to the events in `owners` and to their owners' API replies. Read-only, so previews use it too."""
    facts = stored.facts_of_events(session, owners) | {key: unsaved[key] for key in owners if unsaved}
    bodies = {key: try_decompress(packed) for key, (_, packed) in bodies_of(session, list(owners)).items()}
    for key, body in bodies.items():
        _add_details(body or b"", suppression[owners[key]])
    unread = {key: fact_of(body) for key, body in bodies.items() if body and key not in facts}
    redactors = _redactors(session, suppression, [(owners[key], fact) for key, fact in (facts | unread).items()])
    edited = _changed(bodies, lambda key, old: REMOVED if old is None else redact_body(old, redactors[owners[key]]))
    snapshots = {(owner, fact.id): fact for owner, fact in stored.snapshots_of(session, suppression)}
    attempts = {one.id: one for one in destinations.replies_to(session, owners)}

    def redacted_reply(attempt_id: int, reply: str) -> str:
        event_id, is_cut = attempts[attempt_id].event_id, attempts[attempt_id].is_reply_cut
        return redact_reply(reply, redactors[owners[event_id]], is_cut=is_cut, has_body=event_id in bodies)

    return Edits(
        owners,
        redactors,
        _changed(facts, lambda key, old: redact_fact(old, redactors[owners[key]])),
        _changed(snapshots, lambda key, old: redact_fact(old, redactors[key[0]])),
        edited,
        queue.owed_among(session, edited) - edited_bodies.edited_among(session, edited),
        _changed({one.id: one.reply for one in attempts.values()}, redacted_reply),
    )


def apply(session: Session, edits: Edits) -> None:
    stored.replace_facts(session, edits.facts)
    for (owner, _), fact in edits.snapshots.items():
        stored.save_snapshots(session, {owner: fact})
    for key in edits.bodies.keys() - edits.withheld:
        edited_bodies.save_edit(session, key, edits.owners[key], compress(edits.bodies[key]), now=datetime.now(UTC))
    edited_bodies.stop_withholding(session, edits.owners.keys() - edits.withheld)
    edited_bodies.withhold(session, {key: edits.owners[key] for key in edits.withheld})
    destinations.save_replies(session, edits.replies)
    suppression_lists.save_suppressions(session, (redactor.suppression for redactor in edits.redactors.values()))


def redact_new_events(session: Session, events: Sequence[RawEvent], facts: dict[int, Fact]) -> None:
    """Edits `facts` in place. Call it in the transaction that saves them, so that no erasure can come between."""
    owners = {event.id: owner_of(event.document_id, facts[event.id]) for event in events}
    if suppression := suppression_lists.suppressions_of(session, owners.values()):
        edits = plan(session, suppression, {key: owner for key, owner in owners.items() if owner in suppression}, facts)
        facts.update(edits.facts)
        apply(session, edits._replace(facts={}))


def redact_api_replies(session: Session, facts: Mapping[str, Fact]) -> dict[str, Fact]:
    """Redacts facts read from BoldSign's documents API, keyed by document id."""
    suppression = suppression_lists.suppressions_of(session, facts)
    redactors = _redactors(session, suppression, [(owner, facts[owner]) for owner in suppression])
    suppression_lists.save_suppressions(session, suppression.values())
    return {owner: redact_fact(fact, redactors[owner]) if owner in redactors else fact for owner, fact in facts.items()}


def redact_attempts(session: Session, attempts: Sequence[Attempt]) -> None:
    """Redacts forwarding attempts' replies in place, because a destination may quote the body that it was sent."""
    answered = [attempt for attempt in attempts if attempt.status and attempt.reply]
    if answered and suppression_lists.has_suppressions(session):
        owners = stored.owners_by_event(session, [attempt.event_id for attempt in answered])
        redactors = _redactors(session, suppression_lists.suppressions_of(session, owners.values()), [])
        for attempt in answered:
            if redactor := redactors.get(owners.get(attempt.event_id, "")):
                attempt.reply = redact_reply(attempt.reply, redactor, is_cut=attempt.is_reply_cut)


def redact_held_bodies(session: Session, bodies: Mapping[int, bytes]) -> dict[int, bytes]:
    """Returns those of the rejected bodies that had to be edited."""
    if not suppression_lists.has_suppressions(session):
        return {}
    claims = {key: claimed_owners(body) for key, body in bodies.items()}
    for claimed in claims.values():
        # A body that is cut short may still have its event's id.
        claimed.update(stored.owners_by_event(session, stored.ids_of_events(session, claimed)).values())
    suppression = suppression_lists.suppressions_of(session, set().union(*claims.values()))
    lists = {key: [suppression[owner] for owner in claimed & suppression.keys()] for key, claimed in claims.items()}
    return _changed(bodies, lambda key, old: redact_held(session, old, lists[key])[0])


def redact_held(
    session: Session, body: bytes, suppressions: Sequence[SuppressionList]
) -> tuple[bytes, list[TextRedactor]]:
    """The redacted rejected body, and the redactors, which record what they changed."""
    if is_unsearchable(body):
        return REMOVED, []
    if suppressions and len(body) > _LARGEST_HELD:
        return _TOO_LARGE, []
    redactors = []
    for known in suppressions:
        # Copies the list: anyone can send a rejected body, so names found in one must not affect a real document.
        suppression = _add_details(body, SuppressionList(known.owner, known.marks))
        redactors.append(_redactors(session, {known.owner: suppression}, [(known.owner, fact_of(body))])[known.owner])
        body = redact_body(body, redactors[-1])
    return body, redactors


def _changed(values: Mapping[K, Old], edit: Callable[[K, Old], New]) -> dict[K, New]:
    return {key: new for key, old in values.items() if (new := edit(key, old)) != old}


def _add_details(body: bytes, suppression: SuppressionList) -> SuppressionList:
    for detail in details_in(body, suppression):
        suppression.add_detail(detail)
    return suppression


def _redactors(
    session: Session, suppression: Mapping[str, SuppressionList], more: Iterable[tuple[str, Fact]]
) -> dict[str, TextRedactor]:
    """Reads all of each owner's facts, because one event may give only a signer id that another event identifies."""
    if not suppression:
        return {}
    facts = defaultdict(list, facts_of_subjects(session, suppression) | stored.facts_of_documents(session, suppression))
    for owner, fact in more:
        facts[owner].append(fact)
    return {owner: redactor_for(known, list(dict.fromkeys(facts[owner]))) for owner, known in suppression.items()}
