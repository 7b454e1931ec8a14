"""A document's timeline: one entry for each activity, however many webhooks and API replies report it."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field

from app.boldsign.event_types import By, event_type, lifecycle_rank
from app.boldsign.facts import Fact, Person, Signer, Snapshot, Source
from app.documents.rules.actors import actor_of
from app.documents.rules.changes import HANDOVERS, edit_in, handover_in, successor_of
from app.documents.rules.state import DocumentState, is_full_snapshot


@dataclass(slots=True)
class TimelineEntry:
    type: str
    at: int
    source: Source
    actor: Person | None
    # The document at the time of the entry, or its current state for an entry known only from the API.
    snapshot: Snapshot
    # Who was reminded, or given the request by a send, an edit or a reassignment.
    others: tuple[Person, ...] = ()
    # The signers that an edit changed, as (before, after).
    changes: tuple[tuple[Person, Person], ...] = ()
    event_ids: list[str] = field(default_factory=list)
    unsure: bool = False
    # True for a reassignment whose own body still shows the old signer alone.
    lags: bool = False


def webhook_entries(state: DocumentState) -> list[TimelineEntry]:
    entries: list[TimelineEntry] = []
    positions: dict[Hashable, int] = {}
    before: Sequence[Signer] | None = None
    # The reassignment just before, if it lags. The next snapshot shows its new signer, unless that changes signers too.
    lagging: TimelineEntry | None = None
    for fact in state.facts:
        entry = None
        if fact.source is Source.WEBHOOK:
            entry = entry_for(fact, None if lagging and fact.type == "Edited" else before)
            if lagging and _share_an_order(entry, lagging):
                entry.others, entry.lags = (), True
            keys = _dedup_keys(fact, entry)
            if duplicates := [positions[dedup_key] for dedup_key in keys if dedup_key in positions]:
                _absorb(entries[min(duplicates)], entry)
                continue
            positions |= dict.fromkeys(keys, len(entries))
            entries.append(entry)
        if is_full_snapshot(fact) and (rows := fact.snapshot.signers):
            if lagging and lagging.actor and before and fact.type not in HANDOVERS:
                lagging.others = tuple(filter(None, [successor_of(lagging.actor, before, rows)]))
            before, lagging = rows, entry if entry and entry.lags else None
    return in_order(entries)


def _share_an_order(entry: TimelineEntry, earlier: TimelineEntry) -> bool:
    """Whether a row that is new in this reassignment's body could be the earlier one's successor instead."""
    return entry.type == "Reassigned" and any(
        earlier.actor and one.order == earlier.actor.order for one in entry.others
    )


def _absorb(original: TimelineEntry, duplicate: TimelineEntry) -> None:
    original.event_ids += duplicate.event_ids
    if original.type == "Reminder":
        named = set(original.others)
        original.others += tuple(other for other in duplicate.others if other not in named)


def has_edit(entries: list[TimelineEntry]) -> bool:
    return any(entry.type == "Edited" for entry in entries)


def in_order(entries: list[TimelineEntry]) -> list[TimelineEntry]:
    return sorted(entries, key=lambda entry: (entry.at, lifecycle_rank(entry.type)))


def entry_for(fact: Fact, before: Sequence[Signer] | None = None) -> TimelineEntry:
    entry = TimelineEntry(fact.type, fact.at, fact.source, actor_of(fact, before), fact.snapshot, event_ids=[fact.id])
    if fact.type == "Reminder":
        entry.others = _reminded(fact)
    elif fact.type == "Edited":
        entry.changes, entry.others = edit_in(fact, before)
    elif fact.type == "Reassigned":
        entry.actor, successor = handover_in(fact, entry.actor, before or ())
        entry.others, entry.lags = (successor,) if successor else (), bool(entry.actor and not successor)
    return entry


def _dedup_keys(fact: Fact, entry: TimelineEntry) -> list[Hashable]:
    """Entries that share a key are the same activity, reported by different webhooks under different event ids."""
    keys: list[Hashable] = [(entry.at, entry.type, fact.snapshot, fact.actor_id)]
    # Two unidentified signers may be different people, so they get no key by actor.
    if entry.actor or event_type(entry.type).by is not By.SIGNER:
        keys.append((entry.at, entry.type, entry.actor))
    return keys


def _reminded(fact: Fact) -> tuple[Person, ...]:
    everyone = [one for signer in fact.snapshot.signers for one in signer.with_members]
    if named := {person.id for person in fact.changed if person.id}:
        return tuple(signer.person for signer in everyone if signer.person.id in named)
    return tuple(
        signer.person
        for signer in everyone
        if len(everyone) == 1 or (signer.last_reminded_at and abs(signer.last_reminded_at - fact.at) <= 60)
    )
