"""Whose turn it was in each snapshot, and when the request reached each slot's holder."""

from bisect import bisect_left
from itertools import accumulate, dropwhile, islice, takewhile
from math import inf

from app.boldsign import statuses
from app.boldsign.facts import Fact, Signer, Source
from app.boldsign.signer_rows import is_finished
from app.documents.rules.attribution import Share
from app.documents.rules.changes import HANDOVERS
from app.documents.rules.slots import Sighting, Slot
from app.documents.rules.state import DocumentState
from app.documents.rules.timeline import TimelineEntry, has_edit

# Seconds by which a history line may be stamped later than the event that first shows its effect.
_HISTORY_LAG = 10


class Turns:
    def __init__(self, state: DocumentState, timeline: list[TimelineEntry], shares: dict[Slot, Share]) -> None:
        self._state = state
        self._signers = {id(entry): slot for slot, share in shares.items() for entry in share.entries}
        self._shares = shares
        self._handovers = {id(share.handover) for share in shares.values()}
        left = {(one.number, one.row.person) for slot in shares for one in slot.left_behind}
        self._turns = [
            min(
                (row.person.order for row in fact.snapshot.signers if _holds_up(row, (number, row.person) in left)),
                default=inf,
            )
            for number, fact in enumerate(state.complete)
        ]
        self._gaps = _causes_by_snapshot(state.complete, timeline)

    def has_come(self, sighting: Sighting) -> bool:
        """Whether the row's turn had come by that snapshot."""
        number, fact, row = sighting
        if fact.snapshot.status in statuses.UNSENT:
            return False
        is_later = fact.snapshot.ordered and bool(self._turns) and row.person.order > self._turns[number]
        return not is_later or row.status == statuses.COMPLETED

    def reached_at(self, slot: Slot, *, finished_at: int | None) -> int | None:
        """When the holder's latest turn began, if the timeline shows what began it."""
        waiting = dropwhile(lambda sighting: not self.has_come(sighting), reversed(slot.tenure()[1]))
        turn = list(takewhile(self.has_come, waiting)) if self._gaps else []
        for sighting in turn:
            gap, is_start = self._gaps[sighting.number], sighting is turn[-1]
            if not (is_start or (sighting.fact.snapshot.ordered and _may_hide_a_turn(gap))):
                continue
            # Without the time of their own signature, a later one could pass for the start of their turn.
            if finished_at is None and is_finished(sighting.row) and has_edit(gap):
                return None
            earlier = (entry for entry in reversed(gap) if entry.at <= (finished_at or inf))
            causes = list(islice((entry for entry in earlier if self._may_begin(entry, slot, sighting)), 2))
            if causes:
                return causes[0].at if self._is_cause(causes, slot, sighting, is_start=is_start) else None
        return None

    def _is_cause(self, latest_first: list[TimelineEntry], slot: Slot, sighting: Sighting, *, is_start: bool) -> bool:
        """Whether the latest possible cause is certainly the one."""
        last, (number, fact, _) = latest_first[0], sighting
        # Without the history, an event that was missed may be the real cause.
        is_complete, is_own_event = self._state.has_history_of(number), fact.id in last.event_ids
        if self._does_begin(last, slot):
            return is_complete or is_own_event or last.type == "Reassigned"
        before = self._state.complete[number - 1]
        if not (is_start and number and len(latest_first) == 1) or before.snapshot.status in statuses.UNSENT:
            return False
        return is_complete or (is_own_event and not _shows_missed_event(before, fact))

    def _may_begin(self, entry: TimelineEntry, slot: Slot, first: Sighting) -> bool:
        if entry.type == "Signed":
            order = self._order_of(entry)
            return first.fact.snapshot.ordered and (order is None or order < first.row.person.order)
        # A webhook's edit may also have renumbered or reset signers, but a history line that names one is about them.
        is_about_one = entry.type == "Reassigned" or (entry.type == "Edited" and entry.source is Source.API)
        is_for_another = entry.others and all(
            one.address != slot.row.person.address or id(entry) in self._handovers for one in entry.others
        )
        return not (is_about_one and is_for_another) or self._does_begin(entry, slot)

    def _does_begin(self, entry: TimelineEntry, slot: Slot) -> bool:
        if entry.type == "Signed":
            return self._order_of(entry) is not None
        return entry.type == "Sent" or entry is self._shares[slot].handover

    def _order_of(self, signature: TimelineEntry) -> int | None:
        if signature.actor and signature.actor.order:
            return signature.actor.order
        slot = self._signers.get(id(signature))
        return slot.row.person.order if slot else None


def _holds_up(row: Signer, is_left_behind: bool) -> bool:
    return row.status != statuses.COMPLETED and not (is_left_behind and row.reassigned)


def _causes_by_snapshot(facts: list[Fact], timeline: list[TimelineEntry]) -> list[list[TimelineEntry]]:
    """For each snapshot, the entries since the one before that could have begun someone's turn."""
    gaps: list[list[TimelineEntry]] = [[] for _ in facts]
    numbers = {fact.id: number for number, fact in enumerate(facts)}
    # A reply's time is backdated, so its own history may run past it.
    times = list(accumulate((max([fact.at, *(item.at for item in fact.history[-1:])]) for fact in facts), max))
    is_ordered = any(fact.snapshot.ordered for fact in facts)
    for entry in timeline:
        if entry.type in ("Sent", *HANDOVERS) or (is_ordered and entry.type == "Signed"):
            own = [numbers[event_id] for event_id in entry.event_ids if event_id in numbers]
            number = min(own) + entry.lags if own else bisect_left(times, entry.at - _HISTORY_LAG)
            if number < len(gaps):
                gaps[number].append(entry)
    return gaps


def _may_hide_a_turn(gap: list[TimelineEntry]) -> bool:
    """With an event missed, two changes between snapshots may have ended a turn and begun it again."""
    return len(gap) > 1 and any(not entry.event_ids for entry in gap) and has_edit(gap)


def _shows_missed_event(before: Fact, after: Fact) -> bool:
    """Whether someone signed or reassigned between two snapshots, other than by the second one's own event."""
    old, new = before.snapshot.signers, after.snapshot.signers
    reassignments = sum(row.reassigned for row in new) - sum(row.reassigned for row in old)
    return sum(map(is_finished, new)) > sum(map(is_finished, old)) or reassignments > (after.type == "Reassigned")
