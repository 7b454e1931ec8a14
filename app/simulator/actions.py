"""Everything that can be done to a document. Where no signer is given, it is the next one awaited."""

from typing import Literal

from app.simulator import payloads, words
from app.simulator.clock import DAY
from app.simulator.model import Document, Event, Json, Person, Signer
from app.simulator.recorder import Recorder
from app.simulator.stage import Stage

Check = Literal["IdVerification", "KBA"]
Outcome = Literal["Initiated", "Succeeded", "Failed"]

_CHECK_STATUS = {"Initiated": "InProgress", "Succeeded": "Completed", "Failed": "Failed"}
_WAS_OPEN = {"status": "InProgress"}


def _was(signer: Signer, **fields: object) -> Json:
    return {"signerDetails": [{"id": signer.id, **fields}]}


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
        first, *others = document.awaited
        event = self._record.fire("Sent", document.sender, to=first.person)
        self._invite(others)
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

    def edit(self, to: Person, signer: Signer | None = None) -> Event:
        signer = self._or_next(signer)
        previous = _was(signer, signerName=signer.name, signerEmail=signer.email)
        (signer.name, signer.email), signer.bounced = to, False
        return self._record.fire("Edited", self.document.sender, previous, to=to)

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
        signer = self._active(signer)
        if signer.viewed and not self._stage.switches.repeat_views_fire:
            return self._record.log("Viewed", signer.person)
        previous = {} if signer.viewed else _was(signer, isViewed=False)
        signer.viewed = signer.acting.viewed = True
        return self._record.fire("Viewed", signer, previous)

    def save_progress(self, signer: Signer | None = None) -> Event:
        return self._record.fire("SignerSaved", self._active(signer), {})

    def sign(self, signer: Signer | None = None) -> Event:
        """The last Signed event already has status Completed. The Completed event follows four seconds later."""
        signer, document = self._active(signer), self.document
        signer.status = signer.acting.status = "Completed"
        previous = _was(signer, status="NotCompleted")
        if not document.unsigned:
            self._close("Completed")
            previous |= _WAS_OPEN
        event = self._record.fire("Signed", signer, previous)
        if not document.is_open:
            self._stage.clock.after(4, lambda: self._record.fire("Completed", None, _WAS_OPEN))
        elif document.ordered:
            self._invite(document.awaited)
        return event

    def decline(self, reason: str = words.DECLINE_REASONS[0], signer: Signer | None = None) -> Event:
        signer = self._active(signer)
        self._close("Declined")
        signer.status = signer.acting.status = "Declined"
        signer.decline_message = reason
        previous = _WAS_OPEN | _was(signer, status="NotCompleted", declineMessage=None)
        return self._record.fire("Declined", signer, previous)

    def reassign(self, to: Person, reason: str = words.REASSIGN_REASONS[0], signer: Signer | None = None) -> Event:
        signer, signers = self._active(signer), self.document.signers
        actor = signer.person
        previous = _was(signer, isReassigned=False, reassignMessage=signer.reassign_message)
        signer.reassign_message = reason
        if self._stage.switches.reassignment_adds_row:
            signer.replaced = True
            signers.insert(signers.index(signer) + 1, Signer(self._stage.dice.id(), *to, signer.order))
        else:
            (signer.name, signer.email), signer.viewed = to, False
        return self._record.fire("Reassigned", signer, previous, actor=actor, to=to)

    def fail_code(self, signer: Signer | None = None) -> Event:
        signer = self._or_next(signer)
        signer.authentication, signer.locked_out = "AccessCode", True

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
        return self._record.fire_check(("KBA" if kind == "KBA" else "IdentityVerification") + outcome, signer)

    # BoldSign

    def bounce(self, signer: Signer | None = None) -> Event:
        signer = self._or_next(signer)
        signer.bounced = True
        return self._record.fire("DeliveryFailed", signer, _was(signer, isDeliveryFailed=False))

    def expire(self) -> Event:
        self._close("Expired")
        self.document.expires_at = min(self.document.expires_at, self._stage.clock.now)
        return self._record.fire("Expired", None, _WAS_OPEN)

    def _invite(self, signers: list[Signer]) -> None:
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
