"""Finds who caused an event. Older documents have no `context`, so the signer is inferred from what changed."""

import math
from collections.abc import Callable, Sequence

from app.boldsign import statuses
from app.boldsign.event_types import By, EventGroup, event_type
from app.boldsign.facts import Fact, Person, Signer
from app.boldsign.signer_rows import has_new_holder, is_finished, pair_rows

# For each event type, a test for the effect that it has on the signer who caused it.
_EFFECTS: dict[str, Callable[[Signer], bool]] = {
    "Viewed": lambda signer: signer.viewed,
    "Signed": lambda signer: signer.status == statuses.COMPLETED,
    "Declined": lambda signer: signer.status == statuses.DECLINED,
    "Reassigned": lambda signer: signer.reassigned,
    "DeliveryFailed": lambda signer: signer.bounced,
    "AuthenticationFailed": lambda signer: signer.authentication_failed,
}
# `lastActivityDate` and the event's own time are stamped separately.
_CLOCK_SLACK = 2


def actor_of(fact: Fact, before: Sequence[Signer] | None) -> Person | None:
    """None if the actor is uncertain. `before` holds the signers of the previous full snapshot, if any."""
    known = event_type(fact.type)
    if known.by is By.SENDER:
        # Webhook bodies give an admin's user id but never a name.
        return fact.snapshot.sender if fact.actor_kind != "Admin" and fact.snapshot.sender.label else None
    if known.by is By.NOBODY and known.group is not EventGroup.OTHER:
        return None
    if named := _named(fact, before):
        return named
    if known.by is not By.SIGNER or fact.actor_kind not in ("", "Signer"):
        return None
    signer = _infer(fact, fact.snapshot.signers, before)
    return _member_of(signer, fact, before) if signer else None


def _named(fact: Fact, before: Sequence[Signer] | None) -> Person | None:
    if not fact.actor_id:
        return None
    for signer in fact.snapshot.signers:
        if signer.person.id == fact.actor_id:
            return _member_of(signer, fact, before)
        for member in signer.members:
            if member.person.id == fact.actor_id:
                return member.person
    return next((copied for copied in fact.snapshot.cc if copied.id == fact.actor_id), None)


def _member_of(signer: Signer, fact: Fact, before: Sequence[Signer] | None) -> Person:
    """The member of a signer group who acted, if that can be inferred; otherwise the signer."""
    members_before = None if before is None else [member for old in before for member in old.members]
    member = _infer(fact, signer.members, members_before)
    return (member or signer).person


def _infer(fact: Fact, signers: Sequence[Signer], before: Sequence[Signer] | None) -> Signer | None:
    if len(signers) <= 1:
        return next(iter(signers), None)
    affected = [signer for signer in signers if _effects(fact, signer)]
    if len(affected) == 1:
        return affected[0]
    if affected and before is not None:
        pairs = {now: before[was] for now, was in pair_rows(before, signers).items()}
        already = {now: _effects(fact, old) for now, old in pairs.items() if not has_new_holder(old, signers[now])}
        new = [signer for now, signer in enumerate(signers) if _effects(fact, signer) > already.get(now, 0)]
        # A repeat view looks the same as another signer's missed first view, so the activity time must agree.
        if len(new) == 1 and (fact.type == "DeliveryFailed" or _acted_then(new[0], fact) is not False):
            return new[0]
    if fact.type == "DeliveryFailed":
        return None
    active = [signer for signer in affected or signers if _acted_then(signer, fact)]
    if not (active or affected or fact.type in ("Signed", "Declined")):
        active = _who_could_act(fact, signers)
    return active[0] if len(active) == 1 else None


def _effects(fact: Fact, signer: Signer) -> int:
    """How many of a row and its members show what this type of event does to the one who caused it."""
    has_effect = _EFFECTS.get(fact.type)
    return sum(map(has_effect, signer.with_members)) if has_effect else 0


def _who_could_act(fact: Fact, signers: Sequence[Signer]) -> list[Signer]:
    unfinished = [signer for signer in signers if not is_finished(signer)]
    # A reassigned row may be left behind in a turn that is over.
    turn = min((signer.person.order for signer in unfinished if not signer.reassigned), default=math.inf)
    return [signer for signer in unfinished if not fact.snapshot.ordered or signer.person.order <= turn]


def _acted_then(signer: Signer, fact: Fact) -> bool | None:
    if signer.last_activity_at is None:
        return None
    return abs(signer.last_activity_at - fact.at) <= _CLOCK_SLACK
