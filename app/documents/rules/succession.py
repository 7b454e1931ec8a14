"""Works out a document's slots from its rows. BoldSign may give each holder of a slot a row of their own."""

from collections import defaultdict
from itertools import pairwise

from app.boldsign import statuses
from app.boldsign.facts import Fact, Person
from app.boldsign.signer_rows import is_finished, is_viewed, pair_rows
from app.documents.rules.slots import Sighting, Slot
from app.documents.rules.state import DocumentState
from app.documents.rules.timeline import TimelineEntry, has_edit


def slots_of(state: DocumentState, timeline: list[TimelineEntry]) -> list[Slot]:
    """In signing order."""
    by_order = defaultdict(list)
    for slot in _one_for_each_row(state):
        by_order[slot.row.person.order].append(slot)
    handovers = _Handovers(state, timeline)
    for peers in by_order.values():
        for slot in [one for one in peers if one.row.reassigned]:
            handovers.settle(slot, peers)
    slots = [slot for order in sorted(by_order) for slot in by_order[order]]
    unfinished = [slot for slot in slots if not is_finished(slot.row)]
    if len(unfinished) == 1 < len(slots) and state.status not in statuses.CLOSED:
        # Were that row's person gone, the document would be complete.
        unfinished[0].is_doubtful &= unfinished[0].sightings[-1].fact.type == "Reassigned"
    return slots


def _one_for_each_row(state: DocumentState) -> list[Slot]:
    slots: list[Slot] = []
    facts = state.complete or state.facts[-1:]
    for number, fact in enumerate(facts):
        rows = (state if fact is facts[-1] else fact).snapshot.signers
        pairs = pair_rows([slot.row for slot in slots], rows)
        slots = [slots[pairs[index]] if index in pairs else Slot([]) for index in range(len(rows))]
        for slot, row in zip(slots, rows, strict=True):
            slot.sightings.append(Sighting(number, fact, row))
    return slots


def _has_one_row(person: Person, fact: Fact) -> bool:
    return sum(row.person == person for row in fact.snapshot.signers) == 1


class _Handovers:
    """Decides whether a row that is marked as reassigned names who gave the slot up, or who was given it."""

    def __init__(self, state: DocumentState, timeline: list[TimelineEntry]) -> None:
        self._state = state
        rows, entries = state.snapshot.signers, [entry for entry in timeline if entry.type == "Reassigned"]
        self._finished_order = max((row.person.order for row in rows if is_finished(row)), default=0)
        self._is_edited = has_edit(timeline)
        self._marked = {row.person.identity for row in rows if row.reassigned}
        self._givers = {event_id: entry.actor for entry in entries for event_id in entry.event_ids}
        self._lagging = {(event_id, entry.actor) for entry in entries if entry.lags for event_id in entry.event_ids}
        self._by_address: dict[str, list[tuple[Person, TimelineEntry]]] = defaultdict(list)
        for entry in entries:
            for person in filter(None, (entry.actor, *entry.others)):
                self._by_address[person.address].append((person, entry))

    def settle(self, slot: Slot, peers: list[Slot]) -> None:
        """If the row's person has left, puts their successor in the slot's place among `peers`, of the same order."""
        given_up = self._seen_giving_up(slot)
        later = slot.sightings[given_up.number - slot.first_seen :] if given_up else []
        if given_up and len({one.row.person.identity for one in later}) > 1:
            slot.held_from, given_up = max(slot.held_from, given_up.number + 1), None
        before, tenure = slot.tenure()
        if is_finished(slot.row) or not (marked := [one for one in tenure if one.row.reassigned]):
            return
        involved = self._involving(slot.row.person, after=before.fact.at if before else 0)
        named = {one.identity for person, entry in involved if person is entry.actor for one in entry.others}
        seen = given_up or marked[0]
        left_at = seen.number + ((seen.fact.id, seen.row.person) in self._lagging)
        added = [p for p in peers if p is not slot and (p.first_seen >= left_at or p.row.person.identity in named)]
        if not (given_up or (self._has_left(involved) if involved else self._infer(slot, marked, added))):
            return
        if not added:
            # Unless it has come back to them in the same row.
            slot.is_vacant = not involved or involved[-1][0] is involved[-1][1].actor
            return
        following = peers[peers.index(slot) :]
        successor = max(added, key=lambda peer: (peer.row.person.identity in named, peer in following))
        successor.take_over(slot, left_at=left_at)
        peers.remove(successor)
        peers[peers.index(slot)] = successor

    def _seen_giving_up(self, slot: Slot) -> Sighting | None:
        """The last sighting that shows the row's own person reassigning it."""
        found = None
        for old, new in pairwise(slot.sightings[:1] + slot.sightings):
            person = new.row.person
            is_newly_marked = new.row.reassigned > old.row.reassigned and old.row.person.identity == person.identity
            # Without ids, someone who was given the slot back has two rows that look alike.
            is_named = self._givers.get(new.fact.id) == person and _has_one_row(person, new.fact)
            if new.number >= slot.held_from and (is_newly_marked or is_named):
                found = new
        return found

    def _involving(self, person: Person, *, after: int) -> list[tuple[Person, TimelineEntry]]:
        """The reassignments that name this person. Names tell apart those who share an address."""
        found = [(named, entry) for named, entry in self._by_address.get(person.address, ()) if entry.at > after]
        return [(named, entry) for named, entry in found if named.name == person.name] or (
            [] if self._is_edited else found
        )

    def _has_left(self, involved: list[tuple[Person, TimelineEntry]]) -> bool:
        as_giver = [person is entry.actor for person, entry in involved]
        # Someone who was given the slot back has a new row, if whoever gave it back still has theirs.
        last_giver = involved[-1][1].actor
        return as_giver[-1] or (any(as_giver) and last_giver is not None and last_giver.identity in self._marked)

    def _infer(self, slot: Slot, marked: list[Sighting], added: list[Slot]) -> bool:
        """Whether the row's person has left, when no reassignment on the timeline names them."""
        state, first = self._state, marked[0]
        # Had the row been replaced, the one who was given the slot would be marked.
        unmarked = (self._involving(peer.row.person, after=0) for peer in added if not peer.row.reassigned)
        if any(involved and involved[-1][0] is not involved[-1][1].actor for involved in unmarked):
            return True
        has_acted_since = len({(is_viewed(one.row), one.row.bounced) for one in marked}) > 1
        if has_acted_since or (self._by_address and state.has_history_of(first.number)):
            return False
        is_passed = state.snapshot.ordered and slot.row.person.order < self._finished_order
        if added and (is_passed or state.status == statuses.COMPLETED):
            return True
        is_new_row = first.number in (slot.first_seen, slot.held_from)
        is_all_we_know = is_new_row and len(marked) == 1 and first.fact.type == "Reassigned"
        slot.is_doubtful = is_all_we_know or any(peer.first_seen == first.number for peer in added)
        return False
