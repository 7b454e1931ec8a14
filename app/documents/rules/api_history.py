"""Merges the API's history into a timeline. An activity that a webhook also reported stays one entry."""

from collections import defaultdict

from app.boldsign import statuses
from app.boldsign.event_types import By, event_type
from app.boldsign.facts import HistoryItem, Person, Signer, SignerType, Snapshot, Source
from app.documents.rules.changes import HANDOVERS, edit_in
from app.documents.rules.state import DocumentState
from app.documents.rules.timeline import TimelineEntry, in_order

# Seconds by which a history line's time may differ from its webhook event's.
NEARBY = 120
_A_DAY = 86400
# History may give one action a line for each recipient, or two lines under two names.
_SAME_ACTION_WITHIN = 5
# This event type's people are inferred from the previous snapshot, which is stale if an edit's webhook was missed.
_INFERRED = "Reassigned"
_ONCE_A_DOCUMENT = {"DraftCreated", "Sent", "Completed", "Declined", "Revoked"}


def with_history(state: DocumentState, entries: list[TimelineEntry]) -> list[TimelineEntry]:
    replies = [fact for fact in state.facts if fact.source is Source.API]
    if not replies:
        return entries
    reply = max(replies, key=lambda fact: len(fact.history))
    known = _entries_of(reply.history, state)
    by_type = defaultdict(list)
    for index, entry in enumerate(entries):
        by_type[entry.type].append((index, entry))
    candidates = sorted(
        (abs(line.at - entry.at), position, index)
        for position, line in enumerate(known)
        for index, entry in by_type[line.type]
        if _may_be_same(line, entry, fetched_at=reply.at)
    )
    matched: dict[int, int] = {}
    taken = set()
    for _, position, index in candidates:
        if position not in matched and index not in taken:
            matched[position] = index
            taken.add(index)
    merged = in_order(entries + [line for position, line in enumerate(known) if position not in matched])
    pairs = [(entries[index], known[position]) for position, index in matched.items()]
    for entry, line in pairs:
        if entry.type == _INFERRED and line.actor and line.others:
            _correct_handover(entry, line.actor, line.others[0])
    _forget_stale_comparisons(merged, state)
    for entry, line in pairs:
        _complete(entry, line)
    # History has no line for expiry, and a document that is revived can expire again.
    expires_at, reported = state.snapshot.expires_at or 0, max((entry.at for _, entry in by_type["Expired"]), default=0)
    if state.status == statuses.EXPIRED and expires_at > reported + _A_DAY:
        merged.append(TimelineEntry("Expired", expires_at, Source.API, None, state.snapshot))
    return in_order(merged)


def _forget_stale_comparisons(timeline: list[TimelineEntry], state: DocumentState) -> None:
    """An edit is read by comparing snapshots, so after a missed change it would be credited with that one too."""
    facts, is_stale = {fact.id: fact for fact in state.complete}, False
    for entry in timeline:
        if not entry.event_ids:
            is_stale |= entry.type in HANDOVERS
        elif fact := facts.get(entry.event_ids[0]):
            if is_stale and entry.type == "Edited":
                entry.changes, entry.others = edit_in(fact, None)
            is_stale = entry.lags


def _entries_of(history: tuple[HistoryItem, ...], state: DocumentState) -> list[TimelineEntry]:
    entries: list[TimelineEntry] = []
    latest: dict[str, TimelineEntry] = {}
    for item in history:
        others = (item.recipient,) if item.recipient.label else ()
        last = latest.get(item.type)
        by = event_type(item.type).by
        is_continued = last and by is By.SENDER and item.at - last.at <= _SAME_ACTION_WITHIN
        if last and is_continued:
            last.others += tuple(other for other in others if other not in last.others)
        elif not (last and item.type in _ONCE_A_DOCUMENT):
            is_named = by is By.SENDER or (by is By.SIGNER and not _is_host(item.person, state.snapshot))
            actor = item.person if item.person.label and is_named else None
            latest[item.type] = TimelineEntry(
                item.type, item.at, Source.API, actor, state.snapshot, others, unsure=item.unsure
            )
            entries.append(latest[item.type])
    return entries


def _may_be_same(line: TimelineEntry, entry: TimelineEntry, *, fetched_at: int) -> bool:
    if line.type in _ONCE_A_DOCUMENT:
        return True
    is_near = abs(line.at - entry.at) <= NEARBY
    line_email, entry_email = _email(line.actor), _email(entry.actor)
    if not (line_email and entry_email and event_type(line.type).by is By.SIGNER) or line.type == _INFERRED:
        return is_near
    if line_email != entry_email:
        return is_near and any(row.person == entry.actor for row in _in_person(entry.snapshot))
    # One address can sign more than once, so a signature after the history was fetched is another one.
    return is_near or (line.type == "Signed" and entry.at <= fetched_at)


def _in_person(snapshot: Snapshot) -> list[Signer]:
    """History may list what these signers do under their host."""
    return [row for row in snapshot.signers if row.type is SignerType.IN_PERSON]


def _is_host(person: Person, snapshot: Snapshot) -> bool:
    is_signer = (person.address == one.person.address for row in snapshot.signers for one in row.with_members)
    return person.address == snapshot.sender.address and bool(_in_person(snapshot)) and not any(is_signer)


def _email(person: Person | None) -> str:
    return person.email.casefold() if person else ""


def _complete(entry: TimelineEntry, line: TimelineEntry) -> None:
    """Fills in, from a history line, the people whom the webhook event did not identify."""
    if _email(line.actor) and not _email(entry.actor):
        entry.actor = line.actor
    if entry.type != "Sent":
        entry.others = entry.others or line.others


def _correct_handover(entry: TimelineEntry, giver: Person, recipient: Person) -> None:
    """Keeps the event's own version of a person where there is one, since that has an id and an order."""
    rows = entry.snapshot.signers
    marked = [row.person for row in reversed(rows) if row.reassigned]
    entry.actor = next((one for one in (entry.actor, *marked) if one and one.identity == giver.identity), giver)
    if [one.identity for one in entry.others] != [recipient.identity]:
        entry.others = (recipient,)
        entry.lags = entry.actor in marked and not any(
            row.person.identity == recipient.identity and not row.reassigned for row in rows
        )
