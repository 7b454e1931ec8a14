"""How far each signer has come, in signing order."""

from collections import defaultdict
from dataclasses import dataclass
from enum import Enum
from itertools import takewhile

from app.boldsign import statuses
from app.boldsign.event_types import Tone
from app.boldsign.facts import Signer
from app.documents.rules.state import DocumentState
from app.documents.rules.timeline import TimelineEntry

_CHECK_FAILED = {"IdentityVerificationFailed", "KBAFailed"}
# A signer who causes one of these events has passed the access code or identity check, or is trying again.
_GOT_PAST = {"Viewed", "SignerSaved", "Signed", "IdentityVerificationSucceeded", "KBASucceeded"}


class SignerStage(Enum):
    NOT_SENT = ("Not sent", Tone.NEUTRAL)
    QUEUED = ("Not their turn", Tone.NEUTRAL)
    AWAITED = ("Awaited", Tone.ACTIVE)
    OPENED = ("Opened, awaited", Tone.ACTIVE)
    BOUNCED = ("Bounced", Tone.BAD)
    AUTHENTICATION_FAILED = ("Authentication failed", Tone.BAD)
    CHECK_FAILED = ("Identity check failed", Tone.BAD)
    SIGNED = ("Signed", Tone.GOOD)
    DECLINED = ("Declined", Tone.BAD)
    REASSIGNED = ("Reassigned", Tone.NEUTRAL)
    DID_NOT_SIGN = ("Did not sign", Tone.NEUTRAL)

    def __init__(self, label: str, tone: Tone) -> None:
        self.label = label
        self.tone = tone


STUCK = (SignerStage.BOUNCED, SignerStage.AUTHENTICATION_FAILED, SignerStage.CHECK_FAILED)
DUE = (*STUCK, SignerStage.AWAITED, SignerStage.OPENED)


@dataclass(frozen=True, slots=True)
class SignerProgress:
    signer: Signer
    position: int
    stage: SignerStage
    # When the document went out or, with a signing order, when the signer before them finished.
    sent_at: int | None
    viewed_at: int | None
    finished_at: int | None
    # Where the request went before an edit changed the address.
    earlier_email: str

    @property
    def is_due(self) -> bool:
        return self.stage in DUE


def signer_progress(state: DocumentState, timeline: list[TimelineEntry]) -> list[SignerProgress]:
    snapshot = state.snapshot
    signers = sorted(snapshot.signers, key=lambda signer: signer.person.order)
    last_in_turn = {signer.person.order: signer for signer in signers}
    turn = min((s.person.order for s in signers if _is_pending(s, last_in_turn)), default=0)
    sent_at = next((entry.at for entry in timeline if entry.type == "Sent"), None)
    by_email = _by_email(timeline)
    edits = {new.email: old.email for e in timeline if e.type == "Edited" for old, new in e.changes}
    result: list[SignerProgress] = []
    for position, signer in enumerate(signers, 1):
        own = _entries_of(signer, by_email)
        is_queued = snapshot.ordered and signer.person.order > turn
        if snapshot.ordered and result and result[-1].signer.person.order != signer.person.order:
            sent_at = _end_of_turn(result)
        stage = _stage(signer, state.status, own, is_queued=is_queued, is_pending=_is_pending(signer, last_in_turn))
        earlier_email = edits.get(signer.person.email, "")
        result.append(
            SignerProgress(
                signer,
                position,
                stage,
                sent_at,
                next((entry.at for entry in own if entry.type == "Viewed"), None),
                next((entry.at for entry in own if entry.type in ("Signed", "Declined")), None),
                "" if earlier_email == signer.person.email else earlier_email,
            )
        )
    return result


def _is_pending(signer: Signer, last_in_turn: dict[int, Signer]) -> bool:
    """After a reassignment BoldSign may keep the old signer's row before the new one; only the last is pending."""
    if signer.status == statuses.COMPLETED:
        return False
    return not signer.reassigned or last_in_turn[signer.person.order] is signer


def _by_email(timeline: list[TimelineEntry]) -> dict[str, list[TimelineEntry]]:
    entries = defaultdict(list)
    for entry in timeline:
        if entry.actor:
            entries[entry.actor.email.casefold()].append(entry)
    return entries


def _entries_of(signer: Signer, by_email: dict[str, list[TimelineEntry]]) -> list[TimelineEntry]:
    own = [
        entry
        for person in (signer.person, *(member.person for member in signer.members))
        for entry in by_email.get(person.email.casefold(), ())
        if entry.actor and person.is_same(entry.actor)
    ]
    return sorted(own, key=lambda entry: entry.at) if signer.members else own


def _end_of_turn(earlier: list[SignerProgress]) -> int | None:
    order = earlier[-1].signer.person.order
    same_order = takewhile(lambda progress: progress.signer.person.order == order, reversed(earlier))
    turn = [progress for progress in same_order if progress.stage is not SignerStage.REASSIGNED]
    times = [p.finished_at for p in turn if p.stage is SignerStage.SIGNED and p.finished_at]
    return max(times) if times and len(times) == len(turn) else None


def _stage(signer: Signer, status: str, own: list[TimelineEntry], *, is_queued: bool, is_pending: bool) -> SignerStage:
    if signer.status == statuses.COMPLETED:
        return SignerStage.SIGNED
    if signer.status == statuses.DECLINED:
        return SignerStage.DECLINED
    if not is_pending:
        return SignerStage.REASSIGNED
    if status in statuses.UNSENT or status == statuses.SEND_FAILED:
        return SignerStage.NOT_SENT
    if status in statuses.CLOSED:
        return SignerStage.DID_NOT_SIGN
    if signer.bounced:
        return SignerStage.BOUNCED
    if is_queued:
        return SignerStage.QUEUED
    check_events = [e.type for e in own if e.type in _GOT_PAST | _CHECK_FAILED or e.type == "AuthenticationFailed"]
    last = check_events[-1] if check_events else ""
    if last in _CHECK_FAILED:
        return SignerStage.CHECK_FAILED
    # AuthenticationFailed may not set the signer's flag, but the status stays Needs Attention until the sender acts.
    if signer.authentication_failed or (last == "AuthenticationFailed" and status == statuses.NEEDS_ATTENTION):
        return SignerStage.AUTHENTICATION_FAILED
    return SignerStage.OPENED if signer.viewed or any(m.viewed for m in signer.members) else SignerStage.AWAITED
