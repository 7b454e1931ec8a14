"""A document's timeline: one entry for each activity, however many webhooks and API replies report it."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field

from app.boldsign.event_types import By, event_type, lifecycle_rank
from app.boldsign.facts import Fact, Person, Signer, Snapshot, Source
from app.documents.rules.actors import actor_of
from app.documents.rules.state import DocumentState, is_full_snapshot


@dataclass(slots=True)
class TimelineEntry:
    type: str
    at: int
    source: Source
    actor: Person | None
    # The document at the time of the entry, or its current state for an entry known only from the API.
    snapshot: Snapshot
    # Who was reminded, or given the request.
    others: tuple[Person, ...] = ()
    # The signers that an edit changed, as (before, after).
    changes: tuple[tuple[Person, Person], ...] = ()
    event_ids: list[str] = field(default_factory=list)
    unsure: bool = False


def webhook_entries(state: DocumentState) -> list[TimelineEntry]:
    entries: list[TimelineEntry] = []
    positions: dict[Hashable, int] = {}
    before: Sequence[Signer] | None = None
    for fact in state.facts:
        if fact.source is Source.WEBHOOK:
            entry = entry_for(fact, before)
            keys = _dedup_keys(fact, entry)
            if duplicates := [positions[dedup_key] for dedup_key in keys if dedup_key in positions]:
                original = entries[min(duplicates)]
                original.event_ids.append(fact.id)
                named = set(original.others)
                original.others += tuple(other for other in entry.others if other not in named)
            else:
                positions |= dict.fromkeys(keys, len(entries))
                entries.append(entry)
        if is_full_snapshot(fact) and fact.snapshot.signers:
            before = fact.snapshot.signers
    return in_order(entries)


def in_order(entries: list[TimelineEntry]) -> list[TimelineEntry]:
    return sorted(entries, key=lambda entry: (entry.at, lifecycle_rank(entry.type)))


def entry_for(fact: Fact, before: Sequence[Signer] | None = None) -> TimelineEntry:
    entry = TimelineEntry(fact.type, fact.at, fact.source, actor_of(fact, before), fact.snapshot, event_ids=[fact.id])
    if fact.type == "Reminder":
        entry.others = _reminded(fact)
    elif fact.type == "Edited":
        entry.changes = _changes(fact, before or ())
    elif fact.type == "Reassigned":
        entry.actor, successor = _handover(fact, entry.actor, before)
        entry.others = (successor,) if successor else ()
    return entry


def _dedup_keys(fact: Fact, entry: TimelineEntry) -> list[Hashable]:
    """Entries that share a key are the same activity, reported by different webhooks under different event ids."""
    keys: list[Hashable] = [(entry.at, entry.type, fact.snapshot, fact.actor_id)]
    # Two unidentified signers may be different people, so they get no key by actor.
    if entry.actor or event_type(entry.type).by is not By.SIGNER:
        keys.append((entry.at, entry.type, entry.actor))
    return keys


def _reminded(fact: Fact) -> tuple[Person, ...]:
    everyone = [one for signer in fact.snapshot.signers for one in (signer, *signer.members)]
    if named := {person.id for person in fact.changed if person.id}:
        return tuple(signer.person for signer in everyone if signer.person.id in named)
    return tuple(
        signer.person
        for signer in everyone
        if len(everyone) == 1 or (signer.last_reminded_at and abs(signer.last_reminded_at - fact.at) <= 60)
    )


def _changes(fact: Fact, before: Sequence[Signer]) -> tuple[tuple[Person, Person], ...]:
    old_by_id = {signer.person.id: signer.person for signer in before}
    old_by_id |= {person.id: person for person in fact.changed if person.label}
    return tuple(
        (old, new)
        for new in (signer.person for signer in fact.snapshot.signers)
        if new.id
        and (old := old_by_id.get(new.id))
        and (old.name or new.name, old.email or new.email) != (new.name, new.email)
    )


def _handover(
    fact: Fact, flagged: Person | None, before: Sequence[Signer] | None
) -> tuple[Person | None, Person | None]:
    """A reassignment's (old, new) signer. BoldSign may put the new signer in the old one's row, or add a row."""
    for old, new in _changes(fact, before or ()):
        if flagged in (None, new):
            return Person(old.name or new.name, old.email or new.email, new.id, new.order), new
    if flagged is None:
        return None, None
    same_turn = [signer.person for signer in fact.snapshot.signers if signer.person.order == flagged.order]
    if len(same_turn) > 1:
        return (same_turn[-2], same_turn[-1]) if flagged in same_turn[-2:] else (flagged, None)
    # Without earlier values to compare with, the row could hold either the old or the new signer.
    return (flagged if fact.changed or before else None), None
