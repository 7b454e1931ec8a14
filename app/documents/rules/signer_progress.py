"""How far the holder of each slot has come, in signing order. None stands for what is not known."""

from collections.abc import Collection
from dataclasses import dataclass
from enum import Enum
from itertools import takewhile

from app.boldsign import statuses
from app.boldsign.event_types import Tone
from app.boldsign.facts import Person, Signer, SignerType, Source
from app.boldsign.signer_rows import is_bounced, is_finished, is_viewed
from app.documents.rules.attribution import FINISHING, Share, share_out
from app.documents.rules.slots import Sighting, Slot
from app.documents.rules.state import DocumentState
from app.documents.rules.succession import slots_of
from app.documents.rules.timeline import TimelineEntry, has_edit
from app.documents.rules.turns import Turns

_CHECK_FAILED = {"IdentityVerificationFailed", "KBAFailed"}
# A signer who causes one of these events has passed the access code or identity check.
_GOT_PAST = {"Viewed", "SignerSaved", "Signed", "IdentityVerificationSucceeded", "KBASucceeded"}
_CHECKS = {*_CHECK_FAILED, *_GOT_PAST, "AuthenticationFailed"}


class SignerStage(Enum):
    NOT_SENT = ("Not sent", Tone.NEUTRAL)
    QUEUED = ("Not their turn", Tone.NEUTRAL)
    AWAITED = ("Awaited", Tone.ACTIVE)
    OPENED = ("Viewed, not signed", Tone.ACTIVE)
    BOUNCED = ("Bounced", Tone.BAD)
    AUTHENTICATION_FAILED = ("Authentication failed", Tone.BAD)
    CHECK_FAILED = ("Identity check failed", Tone.BAD)
    SIGNED = ("Signed", Tone.GOOD)
    REVIEWED = ("Reviewed", Tone.GOOD)
    DECLINED = ("Declined", Tone.BAD)
    DID_NOT_FINISH = ("Did not finish", Tone.NEUTRAL)
    UNKNOWN = ("Not known", Tone.NEUTRAL)

    def __init__(self, label: str, tone: Tone) -> None:
        self.label = label
        self.tone = tone


STUCK = (SignerStage.BOUNCED, SignerStage.AUTHENTICATION_FAILED, SignerStage.CHECK_FAILED)
DUE = (*STUCK, SignerStage.AWAITED, SignerStage.OPENED)
DONE = (SignerStage.SIGNED, SignerStage.REVIEWED)


@dataclass(frozen=True, slots=True, kw_only=True)
class SignerProgress:
    # The holder's row. Its person is blank while BoldSign has not said to whom the slot was reassigned.
    signer: Signer
    position: int
    stage: SignerStage
    was_sent: bool | None
    # When the request reached this person at this address.
    sent_at: int | None = None
    has_viewed: bool | None = False
    viewed_at: int | None = None
    # When the bounce or failed check happened that they are stuck on, and for a bounce, how the invitation was sent.
    failed_at: int | None = None
    bounced_channel: str = ""
    finished_at: int | None = None
    # The member who signed or declined for a group.
    finished_by: Person | None = None
    reassigned_by: Person | None = None
    # Where the request went before an edit changed the address.
    earlier_email: str = ""

    @property
    def is_due(self) -> bool:
        return self.stage in DUE

    @property
    def label(self) -> str:
        is_reviewing = self.stage is SignerStage.OPENED and self.signer.type is SignerType.REVIEWER
        return "Viewed, not reviewed" if is_reviewing else self.stage.label

    @property
    def since(self) -> int | None:
        """When someone who is due got stuck or, if they are not stuck, got the request."""
        if self.stage in STUCK:
            return self.failed_at
        return self.sent_at if self.is_due else None


def signer_progress(state: DocumentState, timeline: list[TimelineEntry]) -> list[SignerProgress]:
    slots = slots_of(state, timeline)
    shares = share_out(state, timeline, slots)
    reader = _Reader(state, timeline, slots, Turns(state, timeline, shares))
    return [reader.progress(slot, position, shares[slot]) for position, slot in enumerate(slots, 1)]


class _Reader:
    def __init__(self, state: DocumentState, timeline: list[TimelineEntry], slots: list[Slot], turns: Turns) -> None:
        self._state = state
        self._turns = turns
        self._is_edited = has_edit(timeline)
        reported = [fact.snapshot.status for fact in state.complete if fact.source is Source.WEBHOOK]
        self._needs_attention = statuses.NEEDS_ATTENTION in (state.status, *reported[-1:])
        certain = (slot.row.person.order for slot in slots if not (is_finished(slot.row) or slot.is_doubtful))
        self._certain_turn = min(certain, default=0)

    def progress(self, slot: Slot, position: int, share: Share) -> SignerProgress:
        if slot.is_vacant:
            return self._of_vacant(slot, position, share.entries)
        row, (before, tenure), handover = slot.row, slot.tenure(), share.handover
        since = max(min(before.fact.at + 1, tenure[0].fact.at) if before else 0, handover.at if handover else 0)
        own = [entry for entry in share.entries if entry.at >= since]
        finish = _last(own, FINISHING) if is_finished(row) else None
        sent_at = self._turns.reached_at(slot, finished_at=finish.at if finish else None)
        if sent_at and sent_at < share.withdrawn_at:
            # They have since been asked to sign again, and no snapshot shows when.
            sent_at = None
        elif sent_at and handover:
            sent_at = max(sent_at, handover.at)
        # History names people and not rows, so its views count only if the row agrees.
        views = [entry.at for entry in own if entry.type == "Viewed" and (entry.event_ids or is_viewed(row))]
        has_viewed = bool(views) or is_finished(row) or self._is_viewed_by_holder(before, tenure, since)
        bounced = list(takewhile(lambda one: is_bounced(one.row), reversed(tenure)))
        bounce = _bounce(own, bounced)
        # The flag stays set even if it reaches them another way, such as by a link.
        is_unreached = bool(bounced) and not any(at > bounced[-1].fact.at for at in views)
        last_check = _last(own, _CHECKS)
        stage = self._stage(slot, last_check, has_viewed=bool(has_viewed), is_unreached=is_unreached)
        failure = bounce if stage is SignerStage.BOUNCED else last_check
        return SignerProgress(
            signer=row,
            position=position,
            stage=stage,
            was_sent=None if stage is SignerStage.UNKNOWN else any(map(self._turns.has_come, tenure)),
            sent_at=sent_at,
            has_viewed=has_viewed,
            viewed_at=next((at for at in views if at >= (sent_at or 0)), views[0] if views else None),
            failed_at=failure.at if failure and stage in STUCK and failure.type not in _GOT_PAST else None,
            bounced_channel=bounce.snapshot.bounced_channel if bounce else _channel_in(bounced),
            finished_at=finish.at if finish else None,
            finished_by=_member_who_finished(row, finish),
            reassigned_by=handover.actor if handover and handover.type == "Reassigned" else None,
            earlier_email=self._earlier_email(row, before, handover),
        )

    def _of_vacant(self, slot: Slot, position: int, own: list[TimelineEntry]) -> SignerProgress:
        stage, reassigned = self._stage_without_holder(slot) or SignerStage.AWAITED, _last(own, {"Reassigned"})
        return SignerProgress(
            signer=Signer(Person(order=slot.row.person.order), slot.row.status, role=slot.row.role, type=slot.row.type),
            position=position,
            stage=stage,
            was_sent=True,
            sent_at=reassigned.at if reassigned and stage in DUE else None,
            has_viewed=None,
            reassigned_by=slot.row.person,
        )

    def _stage(
        self, slot: Slot, last_check: TimelineEntry | None, *, has_viewed: bool, is_unreached: bool
    ) -> SignerStage:
        row = slot.row
        if row.status == statuses.COMPLETED:
            return SignerStage.REVIEWED if row.type is SignerType.REVIEWER else SignerStage.SIGNED
        if row.status == statuses.DECLINED:
            return SignerStage.DECLINED
        if stage := self._stage_without_holder(slot):
            return stage
        if is_unreached:
            return SignerStage.BOUNCED
        if last_check and last_check.type in _CHECK_FAILED:
            # A later snapshot tells of a passed check even if its event was missed.
            if not (row.check_passed and slot.sightings[-1].fact.at > last_check.at):
                return SignerStage.CHECK_FAILED
        elif row.authentication_failed or self._is_locked_out(slot, last_check):
            return SignerStage.AUTHENTICATION_FAILED
        return SignerStage.OPENED if has_viewed else SignerStage.AWAITED

    def _is_locked_out(self, slot: Slot, last_check: TimelineEntry | None) -> bool:
        """AuthenticationFailed may flag nobody, but events say Needs Attention until the sender acts."""
        if not self._needs_attention:
            return False
        failed_at = last_check.at if last_check else 0
        is_locked = last_check is not None and last_check.type == "AuthenticationFailed"
        row, are_flags_used = slot.row_at(failed_at), False
        for _, fact, seen in slot.tenure()[1]:
            are_flags_used |= any(one.authentication_failed for one in fact.snapshot.signers)
            if are_flags_used and fact.at > failed_at and fact.type != "AuthenticationFailed":
                is_locked, row = seen.authentication_failed, seen
        # Someone who has opened it since has got past.
        return is_locked and is_viewed(slot.row) <= is_viewed(row)

    def _stage_without_holder(self, slot: Slot) -> SignerStage | None:
        """The stage of an unfinished slot whoever holds it, or None if it is their turn."""
        status = self._state.status
        if status in statuses.UNSENT or status == statuses.SEND_FAILED:
            return SignerStage.NOT_SENT
        if slot.is_doubtful:
            return SignerStage.UNKNOWN
        if status in statuses.CLOSED:
            return SignerStage.DID_NOT_FINISH
        if self._turns.has_come(slot.sightings[-1]):
            return None
        # Only doubtful slots come before the first certain one, so its turn may have come.
        return SignerStage.UNKNOWN if slot.row.person.order == self._certain_turn else SignerStage.QUEUED

    def _is_viewed_by_holder(self, before: Sighting | None, tenure: list[Sighting], since: int) -> bool | None:
        """By the row's flag alone, which may be left over from an earlier holder."""
        if not is_viewed(tenure[-1].row):
            return False
        first = next((one for one in tenure if one.fact.at >= since), tenure[-1])
        had_another_holder = before or first.row.reassigned or self._is_edited
        return None if is_viewed(first.row) and had_another_holder else True

    def _earlier_email(self, row: Signer, before: Sighting | None, handover: TimelineEntry | None) -> str:
        if not handover or (before and not self._turns.has_come(before)):
            return ""
        emails = (old.email for old, new in handover.changes if new.address == row.person.address != old.address)
        return next(emails, "")


def _last(entries: list[TimelineEntry], types: Collection[str]) -> TimelineEntry | None:
    return next((entry for entry in reversed(entries) if entry.type in types), None)


def _bounce(own: list[TimelineEntry], bounced: list[Sighting]) -> TimelineEntry | None:
    """The bounce that left the holder unreachable, unless its event was missed."""
    event_ids = {sighting.fact.id for sighting in bounced}
    return _last([entry for entry in own if not event_ids.isdisjoint(entry.event_ids)], {"DeliveryFailed"})


def _channel_in(bounced: list[Sighting]) -> str:
    """The API gives each signer's channel. An event gives one for the document, which tells only of a lone bounce."""
    if stated := [one.row.bounced_channel for one in bounced if one.row.bounced_channel]:
        return stated[0]
    if not bounced or (first := bounced[-1].fact).source is Source.API:
        return ""
    bounces = sum(one.bounced for row in first.snapshot.signers for one in row.members or [row])
    return first.snapshot.bounced_channel if bounces == 1 else ""


def _member_who_finished(row: Signer, finish: TimelineEntry | None) -> Person | None:
    actor = finish.actor.address if finish and finish.actor else None
    named = [member for member in row.members if member.person.address == actor]
    members = named or [member for member in row.members if is_finished(member)]
    return members[0].person if len(members) == 1 and is_finished(row) else None
