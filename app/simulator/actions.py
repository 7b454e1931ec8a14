"""Everything that can be done to a document. Where no signer is given, it is the next one awaited."""

from collections.abc import Mapping
from typing import Literal

from app.simulator import payloads, words
from app.simulator.clock import DAY
from app.simulator.dice import Dice
from app.simulator.model import Document, Event, Group, Json, Person, Recipient, Signer
from app.simulator.recorder import Recorder
from app.simulator.stage import Stage

Check = Literal["IdVerification", "KBA"]
Outcome = Literal["Initiated", "Succeeded", "Failed"]

_CHECK_STATUS = {"Initiated": "InProgress", "Succeeded": "Completed", "Failed": "Failed"}
_WAS_OPEN = {"status": "InProgress"}


def _was(signer: Signer, **fields: object) -> Json:
    return {"signerDetails": [{"id": signer.id, **fields}]}


def new_signer(dice: Dice, recipient: Recipient) -> Signer:
    who, order, signer_type, phone = recipient
    if isinstance(who, Group):
        members = [new_signer(dice, Recipient(member, order)) for member in who.members]
        return Signer(dice.id(), who.name, "", order, members=members)
    return Signer(dice.id(), *who, order, signer_type, phone)


class Actions:
    def __init__(self, stage: Stage, document: Document) -> None:
        self.document = document
        self._stage = stage
        self._record = Recorder(stage, document)

    # The sender

    def save_draft(self) -> Event:
        return self._record.fire("DraftCreated", self.document.sender, data=payloads.draft_data)

    def send(self) -> Event:
        document = self.document
        document.status, document.active_at = "InProgress", self._stage.clock.now
        first, *others = self._invite()
        event = self._record.fire("Sent", document.sender, to=first.person)
        self._log_invitations(others)
        return event

    def fail_to_send(self) -> Event:
        self.document.status = "SendFailed"
        error = self._stage.dice.pick(words.SEND_ERRORS)
        return self._record.fire("SendFailed", None, data=lambda it: payloads.failed_send_data(it, error))

    def remind(self, signer: Signer | None = None, *, automatic: bool = False) -> Event:
        signer, sender = self._or_next(signer), self.document.sender
        previous = _was(signer, lastReminderSentOn=signer.reminded_at)
        signer.reminded_at = self._stage.clock.now
        action = "AutoReminder" if automatic else None
        if automatic and not self._stage.switches.automatic_reminders_fire:
            return self._record.log("Reminder", sender.person, to=signer.person, action=action)
        return self._record.fire("Reminder", sender, previous, to=signer.person, action=action)

    def edit(self, to: Person, signer: Signer | None = None, *, phone: str | None = None) -> Event:
        """Another address or number gets the request afresh. Another name alone is only a correction."""
        signer = self._or_next(signer)
        previous = _was(signer, signerName=signer.name, signerEmail=signer.email)
        if is_resent := to.email != signer.email or phone is not None:
            self._replace(signer, to)
        signer.name, signer.phone = to.name, signer.phone if phone is None else phone
        return self._edited(previous, to=to if is_resent else None)

    def add_signer(self, recipient: Recipient, *, moving_others: bool = False) -> Event:
        self._require_open()
        moved = [signer for signer in self.document.signers if moving_others and signer.order >= recipient.order]
        previous = self._renumber({signer: signer.order + 1 for signer in moved})
        self.document.signers.append(added := new_signer(self._stage.dice, recipient))
        return self._edited(previous, to=added.person)

    def remove_signer(self, signer: Signer) -> Event:
        self.document.signers.remove(self._or_next(signer))
        return self._edited({})

    def renumber(self, orders: Mapping[Signer, int]) -> Event:
        return self._edited(self._renumber(orders))

    def reset(self, signer: Signer) -> Event:
        """Asks someone who has signed to sign again."""
        previous = _was(signer, status=signer.status, isViewed=True)
        for each in (signer, *signer.members):
            each.start_afresh()
            each.viewed = False
        return self._edited(previous)

    def retitle(self, title: str) -> Event:
        previous, self.document.title = {"messageTitle": self.document.title}, title
        return self._edited(previous)

    def fail_to_edit(self) -> Event:
        error = self._stage.dice.pick(words.SEND_ERRORS)
        return self._record.fire("EditFailed", None, data=lambda it: payloads.failed_edit_data(it, error))

    def unlock(self, signer: Signer | None = None) -> Event:
        self._or_next(signer).locked_out = False
        return self._record.note("AccessCodeChanged")

    def revoke(self, reason: str = words.REVOKE_REASONS[0]) -> Event:
        self._close("Revoked")
        self.document.revoke_message = reason
        return self._record.fire("Revoked", self.document.sender, _WAS_OPEN | {"revokeMessage": None})

    def extend_expiry(self, days: int = 14) -> Event:
        document = self.document
        if document.status == "Expired" and self._stage.switches.expired_can_be_revived:
            document.status = "InProgress"
        self._require_open()
        document.expires_at = max(document.expires_at, self._stage.clock.now) + days * DAY
        return self._record.note("ExpiryDateExtended")

    def delete(self) -> Event:
        if self.document.is_open:
            raise ValueError("Only a finished document can be deleted.")
        self.document.deleted = True
        return self._record.note("MovedToTrash")

    # A signer

    def view(self, signer: Signer | None = None) -> Event:
        signer, switches = self._active(signer), self._stage.switches
        signer.opened_at.append(self._stage.clock.now)
        if len(signer.opened_at) > 1 and not switches.repeat_views_fire:
            return self._record.log("Viewed", self._record.in_history(signer))
        previous = {} if signer.acting.viewed else _was(signer, isViewed=False)
        signer.acting.viewed = True
        signer.viewed |= switches.group_rows_mirror_members
        return self._record.fire("Viewed", signer, previous)

    def save_progress(self, signer: Signer | None = None) -> Event:
        return self._record.fire("SignerSaved", self._active(signer), {})

    def sign(self, signer: Signer | None = None) -> Event:
        """The last Signed event already has status Completed. The Completed event follows four seconds later."""
        signer, document = self._active(signer), self.document
        for each in (signer, signer.acting, *(signer.members if self._stage.switches.all_members_complete else ())):
            each.status = "Completed"
        signer.finished_at = self._stage.clock.now
        previous = _was(signer, status="NotCompleted")
        if not document.unsigned:
            self._close("Completed")
            previous |= _WAS_OPEN
        event = self._record.fire("Signed", signer, previous, action="Reviewed" if signer.type == "Reviewer" else None)
        if not document.is_open:
            self._stage.clock.after(4, lambda: self._record.fire("Completed", None, _WAS_OPEN))
        self._log_invitations(self._invite())
        return event

    def decline(self, reason: str = words.DECLINE_REASONS[0], signer: Signer | None = None) -> Event:
        signer = self._active(signer)
        self._close("Declined")
        signer.status = signer.acting.status = "Declined"
        signer.decline_message, signer.finished_at = reason, self._stage.clock.now
        previous = _WAS_OPEN | _was(signer, status="NotCompleted", declineMessage=None)
        return self._record.fire("Declined", signer, previous)

    def reassign(self, to: Person, reason: str = words.REASSIGN_REASONS[0], signer: Signer | None = None) -> Event:
        signer = self._active(signer)
        actor = signer.person
        previous = _was(signer, isReassigned=False, reassignMessage=signer.reassign_message)
        signer.reassign_message = reason
        if is_shown := self._stage.switches.reassigned_event_shows_successor:
            self._hand_over(signer, to)
        event = self._record.fire("Reassigned", signer, previous, actor=actor, to=to)
        if not is_shown:
            self._hand_over(signer, to)
        return event

    def fail_code(self, signer: Signer | None = None) -> Event:
        signer = self._or_next(signer)
        signer.authentication, signer.locked_out, signer.failed_at = "AccessCode", True, self._stage.clock.now

        def data(document: Document) -> Json:
            # As in BoldSign's published sample: the status is "Needs Attention", yet no signer is flagged.
            snapshot = payloads.document_data(document)
            for detail in snapshot["signerDetails"]:
                detail["isAuthenticationFailed"] = False
            return snapshot

        return self._record.fire("AuthenticationFailed", signer, _WAS_OPEN, data=data)

    def check(self, kind: Check, outcome: Outcome, signer: Signer | None = None) -> Event:
        signer = self._or_next(signer)
        signer.authentication, signer.check_status = kind, _CHECK_STATUS[outcome]
        if outcome == "Failed":
            signer.failed_at = self._stage.clock.now
        return self._record.fire_check(("KBA" if kind == "KBA" else "IdentityVerification") + outcome, signer)

    # BoldSign

    def bounce(self, signer: Signer | None = None) -> Event:
        """For a group, bounces the invitation of one more member."""
        signer = self._or_next(signer)
        missed = signer.acting
        missed.bounced, signer.failed_at, self.document.bounced_channel = True, self._stage.clock.now, missed.channel
        signer.bounced |= signer.is_unreachable and self._stage.switches.group_rows_mirror_members
        return self._record.fire("DeliveryFailed", signer, _was(missed, isDeliveryFailed=False), member=missed)

    def expire(self) -> Event:
        self._close("Expired")
        self.document.expires_at = min(self.document.expires_at, self._stage.clock.now)
        return self._record.fire("Expired", None, _WAS_OPEN)

    def _edited(self, previous: Json, *, to: Person | None = None) -> Event:
        self._require_open()
        self._invite()
        named = to if self._stage.switches.history_names_edited_signer else None
        return self._record.fire("Edited", self.document.sender, previous, to=named)

    def _renumber(self, orders: Mapping[Signer, int]) -> Json:
        previous = {"signerDetails": [{"id": signer.id, "order": signer.order} for signer in orders]}
        for signer, order in orders.items():
            signer.order = order
        return previous

    def _hand_over(self, signer: Signer, to: Person) -> None:
        switches, signers = self._stage.switches, self.document.signers
        if switches.reassignment_adds_row:
            signer.replaced = True
            successor = new_signer(self._stage.dice, Recipient(to, signer.order, signer.type))
            signers.insert(len(signers) if switches.added_row_comes_last else signers.index(signer) + 1, successor)
        else:
            self._replace(signer, to)
            signer.phone = ""
        self._invite()

    def _replace(self, signer: Signer, to: Person) -> None:
        signer.start_afresh()
        signer.name, signer.email = to
        signer.viewed &= self._stage.switches.new_signer_inherits_viewed

    def _invite(self) -> list[Signer]:
        """Sends the request to those whose turn has just come, and returns them."""
        awaited = self.document.awaited
        invited = [signer for signer in awaited if not signer.is_invited]
        for signer in self.document.unsigned:
            signer.is_invited = signer in awaited
        for signer in invited:
            signer.invited_at.append(self._stage.clock.now)
        return invited

    def _log_invitations(self, signers: list[Signer]) -> None:
        if self._stage.switches.sent_per_recipient:
            for signer in signers:
                self._record.log("Sent", self.document.sender.person, to=signer.person)

    def _require_open(self) -> None:
        if not self.document.is_open:
            raise ValueError(f"The document is {self.document.status}, not in progress.")

    def _close(self, status: str) -> None:
        self._require_open()
        self.document.status = status

    def _or_next(self, signer: Signer | None) -> Signer:
        self._require_open()
        return signer or self.document.awaited[0]

    def _active(self, signer: Signer | None) -> Signer:
        signer = self._or_next(signer)
        signer.active_at = self._stage.clock.now
        return signer
