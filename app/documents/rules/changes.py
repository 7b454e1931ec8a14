"""What an edit or a reassignment did to the signers. No body says outright, so rows are compared over time."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from app.boldsign.facts import Fact, Person, Signer
from app.boldsign.signer_rows import has_new_holder, pair_rows

# The event types that can give a slot to someone else.
HANDOVERS = ("Edited", "Reassigned")


class Edit(NamedTuple):
    # Corrected names and addresses, as (before, after).
    changes: tuple[tuple[Person, Person], ...]
    # Those who are new to the document, or at a new address.
    recipients: tuple[Person, ...]


def edit_in(fact: Fact, before: Sequence[Signer] | None) -> Edit:
    rows, stated = fact.snapshot.signers, _stated_values(fact)
    pairs = pair_rows(before, rows) if before else {}
    changes, recipients = [], []
    for index, row in enumerate(rows):
        old = before[pairs[index]] if before and index in pairs else None
        if row.person.id in stated:
            old = replace(old or row, person=stated[row.person.id])
        elif old and (fact.actor_kind or row.reassigned > old.reassigned):
            # The context would have named this row, so any difference comes from an event that was missed.
            continue
        if old and (old.person.name, old.person.email) != (row.person.name, row.person.email):
            changes.append((old.person, row.person))
        if has_new_holder(old, row) if old else before:
            recipients.append(row.person)
    return Edit(tuple(changes), tuple(recipients))


def handover_in(fact: Fact, flagged: Person | None, before: Sequence[Signer]) -> tuple[Person | None, Person | None]:
    """Who gave the document up, and who got it. The `flagged` row may name either, so alone it tells neither."""
    if flagged is None:
        return None, None
    if (stated := _stated_values(fact).get(flagged.id)) and stated != flagged:
        return stated, flagged
    rows = fact.snapshot.signers
    pairs = pair_rows(before, rows)
    if (old := next((before[was] for now, was in pairs.items() if rows[now].person == flagged), None)) is None:
        return None, None
    successor = successor_of(old.person, before, rows)
    return (old.person if successor == flagged else flagged), successor


def successor_of(person: Person, before: Sequence[Signer], after: Sequence[Signer]) -> Person | None:
    """Who has taken over from `person`: in a row added with the same order, or in the same row."""
    pairs = pair_rows(before, after)
    for now, was in pairs.items():
        if before[was].person == person:
            row = after[now]
            added = [
                one for index, one in enumerate(after) if index not in pairs and one.person.order == row.person.order
            ]
            if added:
                return added[0].person if len(added) == 1 else None
            return row.person if has_new_holder(before[was], row, is_reassigned=True) else None
    return None


def _stated_values(fact: Fact) -> dict[str, Person]:
    """By id, the earlier name and address of each signer for whom the context gives one."""
    named = {person.id: person for person in fact.changed if person.id and person.label}
    return {
        now.id: replace(now, name=old.name or now.name, email=old.email or now.email)
        for now in (row.person for row in fact.snapshot.signers)
        if (old := named.get(now.id))
    }
