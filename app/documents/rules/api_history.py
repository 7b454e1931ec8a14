"""Merges the API's history into a timeline. An activity that a webhook also reported stays one entry."""

from collections import defaultdict

from app.boldsign import statuses
from app.boldsign.event_types import By, event_type
from app.boldsign.facts import HistoryItem, Person, Source
from app.documents.rules.state import DocumentState
from app.documents.rules.timeline import TimelineEntry, in_order

# Seconds by which a history line's time may differ from its webhook event's.
_NEARBY = 120
# History may give one action a line for each recipient, or two lines under two names.
_SAME_ACTION_WITHIN = 5
# This event type's actor is inferred from the previous snapshot, which is stale if an edit's webhook was missed.
_INFERRED = "Reassigned"
_ONCE_A_DOCUMENT = {"DraftCreated", "Sent", "Completed", "Declined", "Revoked"}


def with_history(state: DocumentState, entries: list[TimelineEntry]) -> list[TimelineEntry]:
    replies = [fact for fact in state.facts if fact.source is Source.API]
    if not replies:
        return entries
    history = max((fact.history for fact in replies), key=len)
    known = _entries_of(history, state)
    by_type = defaultdict(list)
    for index, entry in enumerate(entries):
        by_type[entry.type].append((index, entry))
    candidates = sorted(
        (abs(line.at - entry.at), position, index)
        for position, line in enumerate(known)
        for index, entry in by_type[line.type]
        if _may_be_same(line, entry)
    )
    matched: dict[int, int] = {}
    taken = set()
    for _, position, index in candidates:
        if position not in matched and index not in taken:
            matched[position] = index
            taken.add(index)
            _complete(entries[index], known[position])
    merged = entries + [line for position, line in enumerate(known) if position not in matched]
    # History has no line for expiry.
    if state.status == statuses.EXPIRED and state.snapshot.expires_at and not by_type["Expired"]:
        merged.append(TimelineEntry("Expired", state.snapshot.expires_at, Source.API, None, state.snapshot))
    return in_order(merged)


def _entries_of(history: tuple[HistoryItem, ...], state: DocumentState) -> list[TimelineEntry]:
    entries: list[TimelineEntry] = []
    latest: dict[str, TimelineEntry] = {}
    for item in history:
        others = (item.recipient,) if item.recipient.label and item.type != "Edited" else ()
        last = latest.get(item.type)
        by = event_type(item.type).by
        is_continued = last and by is By.SENDER and item.at - last.at <= _SAME_ACTION_WITHIN
        if last and is_continued:
            last.others += tuple(other for other in others if other not in last.others)
        elif not (last and item.type in _ONCE_A_DOCUMENT):
            actor = item.person if item.person.label and by is not By.NOBODY else None
            latest[item.type] = TimelineEntry(
                item.type, item.at, Source.API, actor, state.snapshot, others, unsure=item.unsure
            )
            entries.append(latest[item.type])
    return entries


def _may_be_same(line: TimelineEntry, entry: TimelineEntry) -> bool:
    if line.type in _ONCE_A_DOCUMENT:
        return True
    line_email, entry_email = _email(line.actor), _email(entry.actor)
    if line_email and entry_email and event_type(line.type).by is By.SIGNER and line.type != _INFERRED:
        return line_email == entry_email and (line.type == "Signed" or abs(line.at - entry.at) <= _NEARBY)
    return abs(line.at - entry.at) <= _NEARBY


def _email(person: Person | None) -> str:
    return person.email.casefold() if person else ""


def _complete(entry: TimelineEntry, line: TimelineEntry) -> None:
    """Fills in, from a history line, the people whom the webhook event did not identify."""
    if _email(line.actor) and (not _email(entry.actor) or entry.type == _INFERRED):
        entry.actor = line.actor
    if entry.type != "Sent":
        entry.others = entry.others or line.others
