"""A slot is one signature that a document needs. People hold it in turn, as it is reassigned or edited."""

from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from app.boldsign.facts import Fact, Signer
from app.boldsign.signer_rows import has_new_holder, is_finished, is_viewed


class Sighting(NamedTuple):
    """A row as one of the document's snapshots shows it. `number` counts those snapshots from 0."""

    number: int
    fact: Fact
    row: Signer


@dataclass(eq=False, slots=True)
class Slot:
    # One for each snapshot since the slot was added.
    sightings: list[Sighting]
    # Rows of earlier holders that BoldSign went on listing beside their successor's.
    left_behind: list[Sighting] = field(default_factory=list)
    # The number of the first snapshot after the slot's latest known reassignment.
    held_from: int = 0
    # The last row names someone who has reassigned the slot, and no snapshot names their successor yet.
    is_vacant: bool = False
    # The last row is marked as reassigned, and nothing shows whether its person gave the slot up or was given it.
    is_doubtful: bool = False

    @property
    def row(self) -> Signer:
        return self.sightings[-1].row

    @property
    def first_seen(self) -> int:
        return self.sightings[0].number

    def row_at(self, time: int) -> Signer:
        return next((one for one in reversed(self.sightings) if one.fact.at <= time), self.sightings[0]).row

    def take_over(self, earlier: "Slot", *, left_at: int) -> None:
        """Makes this row the continuation of one whose person had left by the snapshot of that number."""
        start = max(self.first_seen, left_at)
        self.held_from = max(self.held_from, start)
        own = [one for one in self.sightings if one.number >= start]
        self.sightings = [one for one in earlier.sightings if one.number < start] + own
        self.left_behind += earlier.left_behind + [one for one in earlier.sightings if one.number >= start]

    def tenure(self) -> tuple[Sighting | None, list[Sighting]]:
        """The sightings since the present holder got the slot or was asked to start again, after the one before."""
        changes = enumerate(pairwise(self.sightings), 1)
        start = max(
            (index for index, (old, new) in changes if new.number == self.held_from or _starts_afresh(old.row, new)),
            default=0,
        )
        return self.sightings[start - 1] if start else None, self.sightings[start:]


def _starts_afresh(old: Signer, new: Sighting) -> bool:
    is_reset = is_finished(old) > is_finished(new.row) or is_viewed(old) > is_viewed(new.row)
    return is_reset or has_new_holder(old, new.row, is_reassigned=new.row.reassigned and new.fact.type == "Reassigned")
