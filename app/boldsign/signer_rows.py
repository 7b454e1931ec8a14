"""Recognises a signer's row from one snapshot to the next."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence

from app.boldsign import statuses
from app.boldsign.facts import Person, Signer


def _everything(person: Person) -> Hashable:
    return person.identity, person.order


# From the surest to the least sure. Ids are missing from drafts and older bodies, and the API's may be its own.
_KEYS: tuple[Callable[[Person], Hashable], ...] = (
    lambda person: person.id,
    lambda person: person.identity,
    _everything,
    lambda person: person.address,
    lambda person: person.name,
    lambda person: person.order,
)


def pair_rows(before: Sequence[Signer], after: Sequence[Signer]) -> dict[int, int]:
    """Maps the index of each row in `after` to that of the same row in `before`. New rows are left out."""
    if [row.person for row in before] == [row.person for row in after]:
        return {index: index for index in range(len(after))}
    pairs: dict[int, int] = {}
    for key in _KEYS:
        old = _grouped(before, key, set(pairs.values()))
        for value, indexes in _grouped(after, key, set(pairs)).items():
            # Rows that are alike in everything can be paired in any way, however many there are.
            if value and (len(indexes) == len(old[value]) or key is _everything):
                pairs.update(zip(indexes, old[value], strict=False))
    return pairs


def is_finished(row: Signer) -> bool:
    return row.status in (statuses.COMPLETED, statuses.DECLINED)


def is_viewed(row: Signer) -> bool:
    return row.viewed or any(member.viewed for member in row.members)


def is_bounced(row: Signer) -> bool:
    """A group can sign while the invitation has reached any one member."""
    missed = [member.bounced for member in row.members]
    return all(missed) if any(missed) else row.bounced


def is_stuck(row: Signer) -> bool:
    return is_bounced(row) or row.authentication_failed


def has_new_holder(old: Signer, new: Signer, *, is_reassigned: bool = False) -> bool:
    """Whether the row has gone to another person, address or number. An edit of the name alone is a correction."""
    if is_reassigned or new.reassigned > old.reassigned:
        return old.person.identity != new.person.identity
    return old.person.address != new.person.address or bool(old.phone and new.phone and old.phone != new.phone)


def _grouped(rows: Sequence[Signer], key: Callable[[Person], Hashable], taken: set[int]) -> dict[Hashable, list[int]]:
    groups = defaultdict(list)
    for index in sorted(set(range(len(rows))) - taken, key=lambda index: (rows[index].person.order, index)):
        groups[key(rows[index].person)].append(index)
    return groups
