"""Folds the set of a document's facts into its state. Neither their order nor repeats matter."""

from collections.abc import Iterable, Sequence
from functools import partial
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from msgspec.structs import replace

from app.boldsign import statuses
from app.boldsign.event_types import EVENT_TYPES, EventGroup, lifecycle_rank
from app.boldsign.facts import Environment, Fact, Signer, SignerType, Snapshot, Source
from app.boldsign.signer_rows import has_new_holder, is_stuck, pair_rows

_PARTIAL_TYPES = {"SendFailed", "EditFailed"} | {
    name for name, known in EVENT_TYPES.items() if known.group in (EventGroup.IDENTITY, EventGroup.TEMPLATES)
}
_AT = attrgetter("at")
_ENDINGS = statuses.FINAL | {statuses.EXPIRED}


class DocumentState(NamedTuple):
    snapshot: Snapshot
    environment: Environment
    created_at: int
    # Every distinct fact, from the least to the most advanced.
    facts: list[Fact]
    # The facts that list every signer, ending with the one that `snapshot` is based on.
    complete: list[Fact]

    @property
    def status(self) -> str:
        return self.snapshot.status

    @property
    def activity_at(self) -> int:
        times = (fact.at if fact.source is Source.WEBHOOK else fact.activity_at or 0 for fact in self.facts)
        return max(self.created_at, *times)

    def has_history_of(self, number: int) -> bool:
        """Whether the API's history lists everything up to the snapshot `complete[number]`."""
        return any(fact.history for fact in self.complete[number:])


def fold(facts: Iterable[Fact]) -> DocumentState:
    ordered = _in_order({fact.id: fact for fact in facts}.values())
    full = [fact for fact in ordered if is_full_snapshot(fact)]
    status = _status(ordered, full)
    if status in statuses.FINAL:
        # A late reminder must not undo anyone's signature.
        full.sort(key=lambda fact: _status_in(fact) == status)
    snapshot = _merge(ordered, full, status)
    # An API reply's environment is only what the settings claimed, so events overrule it.
    trusted = [fact for fact in ordered if fact.source is Source.WEBHOOK] or ordered[-1:]
    is_live = any(fact.environment is Environment.LIVE for fact in trusted)
    environment = Environment.LIVE if is_live else Environment.TEST
    return DocumentState(snapshot, environment, snapshot.created_at or ordered[0].at, ordered, _complete(full))


def is_full_snapshot(fact: Fact) -> bool:
    return fact.kind in ("document", "") and fact.type not in _PARTIAL_TYPES


def _status_in(fact: Fact) -> str:
    return fact.type if fact.type in _ENDINGS else fact.snapshot.status


def _complete(full: list[Fact]) -> list[Fact]:
    listing = [fact for fact in full if fact.snapshot.signers]
    # A list row adds nothing to a later history, and their times are too rough to put the history's lines between them.
    last_history = max((number for number, fact in enumerate(listing) if fact.history), default=0)
    listing[:last_history] = [fact for fact in listing[:last_history] if fact.source is Source.WEBHOOK]
    # Two webhooks may report one activity under different ids.
    return [next(twins) for _, twins in groupby(listing, attrgetter("at", "type", "snapshot"))]


def _in_order(facts: Iterable[Fact]) -> list[Fact]:
    ordered: list[Fact] = []
    earlier: Sequence[Signer] = ()
    for _, group in groupby(sorted(facts, key=_AT), _AT):
        if len(same_second := list(group)) > 1:
            same_second.sort(key=partial(_progress_key, {signer.person.address for signer in earlier}))
        ordered += same_second
        earlier = same_second[-1].snapshot.signers if is_full_snapshot(same_second[-1]) else earlier
    return ordered


def _progress_key(earlier_addresses: set[str], fact: Fact) -> tuple[bool, bool, int, int, str]:
    """Within one second, the API's reply is the later snapshot, and then the one that shows more progress."""
    steps = 0
    for signer in fact.snapshot.signers:
        # Worth more than the flags that a new holder may start without.
        is_new = bool(earlier_addresses) and signer.person.address not in earlier_addresses
        steps += 3 * (is_new + signer.reassigned + (signer.status in statuses.FINAL))
        steps += sum(one.viewed + one.bounced for one in signer.with_members)
    is_sent = _status_in(fact) not in statuses.UNSENT
    return is_sent, fact.source is Source.API, steps, lifecycle_rank(fact.type), fact.id


def _status(ordered: list[Fact], full: list[Fact]) -> str:
    reported = [(status, fact.at) for fact in full if (status := _status_in(fact))]
    for status, _ in reported:
        if status in statuses.FINAL:
            return status
    status, at = reported[-1] if reported else ("", 0)
    if status == statuses.IN_PROGRESS and full[-1].source is Source.API and _still_needs_attention(full):
        return statuses.NEEDS_ATTENTION
    if status and status not in statuses.UNSENT and status != statuses.EXPIRED:
        return status
    # Partial snapshots decide the status only if the full ones give none, or report the document unsent or expired.
    for fact in ordered:
        if fact.at < at or is_full_snapshot(fact):
            continue
        if fact.type == "SendFailed":
            status = status if status == statuses.EXPIRED else statuses.SEND_FAILED
        elif fact.snapshot.status and (not status or (fact.type != "EditFailed" and fact.at > at)):
            status = fact.snapshot.status
    return status or statuses.UNKNOWN


def _still_needs_attention(full: list[Fact]) -> bool:
    """The API never reports Needs Attention, so a webhook's report holds until the API shows that it is over."""
    event = next((fact for fact in reversed(full) if fact.source is Source.WEBHOOK), None)
    if event is None or event.snapshot.status != statuses.NEEDS_ATTENTION:
        return False
    # A failed authentication may set no flag, and then only later activity can tell.
    return _flags_someone(full[-1]) or not (_flags_someone(event) or (full[-1].activity_at or 0) > event.at)


def _flags_someone(fact: Fact) -> bool:
    return any(map(is_stuck, fact.snapshot.signers))


def _merge(ordered: list[Fact], full: list[Fact], status: str) -> Snapshot:
    """The best snapshot, its blanks filled from the others."""
    best_first = full[::-1] + [fact for fact in reversed(ordered) if not is_full_snapshot(fact)]
    merged = best_first[0].snapshot
    for fact in best_first[1:]:
        if merged.title and merged.signers and merged.sender.email and merged.created_at and merged.expires_at:
            break
        other = fact.snapshot
        if not merged.signers and fact.type != "EditFailed":
            merged = replace(merged, signers=other.signers, ordered=other.ordered)
        merged = replace(
            merged,
            title=merged.title or other.title,
            sender=merged.sender if merged.sender.email else other.sender,
            created_at=merged.created_at or other.created_at,
            expires_at=merged.expires_at or other.expires_at,
        )
    if best_first[0].type == "EditFailed":
        # These may be the signers of the edit that was refused.
        merged = replace(merged, signers=())
    if best_first[0].source is Source.API:
        for fact in {fact.source: fact for fact in full[:-1]}.values():
            merged = _fill_api_gaps(merged, fact.snapshot)
    return replace(merged, status=status)


def _fill_api_gaps(api: Snapshot, earlier: Snapshot) -> Snapshot:
    """API replies, and list rows above all, leave out things that a webhook has told us."""
    signers = list(api.signers)
    for index, known in pair_rows(earlier.signers, api.signers).items():
        signers[index] = _fill_signer(signers[index], earlier.signers[known])
    return replace(
        api,
        signers=tuple(signers),
        emails_disabled=api.emails_disabled or earlier.emails_disabled,
        metadata=api.metadata or earlier.metadata,
        on_behalf_of=api.on_behalf_of or earlier.on_behalf_of,
        bounced_channel=api.bounced_channel or earlier.bounced_channel,
        revoke_message=api.revoke_message or earlier.revoke_message,
        decline_message=api.decline_message or earlier.decline_message,
    )


def _fill_signer(signer: Signer, known: Signer) -> Signer:
    if has_new_holder(known, signer):
        return signer
    return replace(
        signer,
        decline_message=signer.decline_message or known.decline_message,
        reassign_message=signer.reassign_message or known.reassign_message,
        members=signer.members or known.members,
        phone=signer.phone or known.phone,
        type=known.type if signer.type is SignerType.SIGNER else signer.type,
    )
