"""Shares out a timeline's entries among the slots whose present holders caused them, or were given the slot by them."""

from collections import defaultdict
from dataclasses import dataclass, field

from app.boldsign.event_types import By, event_type
from app.boldsign.facts import Person, Signer, SignerType
from app.boldsign.signer_rows import is_finished
from app.documents.rules.changes import HANDOVERS
from app.documents.rules.slots import Slot
from app.documents.rules.state import DocumentState
from app.documents.rules.timeline import TimelineEntry, has_edit, in_order

FINISHING = ("Signed", "Declined")


@dataclass(slots=True)
class Share:
    # What the holder did, or what befell them.
    entries: list[TimelineEntry] = field(default_factory=list)
    # The latest edit or reassignment that gave them the slot.
    handover: TimelineEntry | None = None
    # The time of their latest signature that an edit has since undone, if any.
    withdrawn_at: int = 0


def share_out(state: DocumentState, timeline: list[TimelineEntry], slots: list[Slot]) -> dict[Slot, Share]:
    """An entry that could be either of two slots' goes to neither."""
    holders, shares = _Holders(state, timeline, slots), {slot: Share() for slot in slots}
    is_edited = has_edit(timeline)
    unnamed = [entry for entry in timeline if entry.type == "Signed" and not entry.actor]
    is_in_turn = state.snapshot.ordered and not (is_edited or unnamed)
    for entry in timeline:
        for recipient in entry.others if entry.type in HANDOVERS else ():
            if len(found := holders.slots_of(recipient, entry.at)) == 1:
                shares[found[0]].handover = entry
        if entry.actor and event_type(entry.type).by is By.SIGNER:
            found = holders.slots_of(entry.actor, entry.at)
            if len(found) > 1 and is_in_turn:
                found = _whose_turn(found, shares)
            if len(found) == 1:
                shares[found[0]].entries.append(entry)
    # History may list a signature made in person under the host, and it then names no signer.
    hosted = [entry for entry in unnamed if is_edited and not entry.event_ids]
    for slot, share in shares.items():
        _note_withdrawn(slot, share, hosted if slot.row.type is SignerType.IN_PERSON else [])
    return shares


def _note_withdrawn(slot: Slot, share: Share, perhaps_theirs: list[TimelineEntry]) -> None:
    signatures = in_order([entry for entry in share.entries if entry.type in FINISHING] + perhaps_theirs)
    withdrawn = signatures[:-1] if is_finished(slot.row) else signatures
    share.withdrawn_at = withdrawn[-1].at if withdrawn else 0
    if len(signatures) > 1 and not signatures[-1].event_ids:
        # They were asked to sign again, or once held another slot too. History cannot tell which.
        share.entries = [entry for entry in share.entries if entry.type not in FINISHING]


class _Holders:
    def __init__(self, state: DocumentState, timeline: list[TimelineEntry], slots: list[Slot]) -> None:
        self._by_row: dict[Person, list[Slot]] = defaultdict(list)
        self._by_address: dict[str, dict[Slot, set[str]]] = defaultdict(lambda: defaultdict(set))
        for slot in slots:
            for person in {person for sighting in slot.tenure()[1] for person in _people_in(sighting.row)}:
                self._by_row[person].append(slot)
                self._by_address[person.address][slot].add(person.name)
        rows = (row for fact in state.complete for row in fact.snapshot.signers)
        self._known = {person.identity for row in rows for person in _people_in(row)}
        self._is_changed = any(entry.type in HANDOVERS for entry in timeline)

    def slots_of(self, person: Person, at: int) -> list[Slot]:
        if person.id:
            return self._by_row[person]
        # The API's history gives only a name and an address. Identity checks and older bodies add an order.
        sharing = self._by_address[person.address]
        if found := [slot for slot, names in sharing.items() if person.name in names]:
            return [slot for slot in found if person.order in (0, slot.row_at(at).person.order)]
        # The history may spell a name its own way. After a change of signers, it may be someone else's.
        return [] if self._is_changed or person.identity in self._known or len(sharing) > 1 else list(sharing)


def _people_in(row: Signer) -> list[Person]:
    return [row.person, *(member.person for member in row.members)]


def _whose_turn(slots: list[Slot], so_far: dict[Slot, Share]) -> list[Slot]:
    """Of one person's slots, those that come first among the ones that they have not finished."""
    waiting = [slot for slot in slots if not any(entry.type in FINISHING for entry in so_far[slot].entries)]
    turn = min((slot.row.person.order for slot in waiting), default=0)
    return [slot for slot in waiting if slot.row.person.order == turn]
