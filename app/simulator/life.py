"""A document's life, from its script to its end."""

from app.simulator import words
from app.simulator.actions import Actions, Check, new_signer
from app.simulator.clock import DAY, HOUR, MINUTE, Story
from app.simulator.model import Document, Person, Recipient, Signer, User
from app.simulator.script import Fate, Script, Twist, invent_colleague
from app.simulator.stage import Stage
from app.simulator.tangles import Tangles

_CHECKS: dict[Twist, tuple[Check, bool]] = {
    Twist.IDENTITY_CHECK: ("IdVerification", False),
    Twist.IDENTITY_FAILURE: ("IdVerification", True),
    Twist.KBA_CHECK: ("KBA", False),
    Twist.KBA_FAILURE: ("KBA", True),
}


def _recipients(script: Script) -> list[Recipient]:
    return [who if isinstance(who, Recipient) else Recipient(who, order) for order, who in enumerate(script.signers, 1)]


def new_document(stage: Stage, script: Script, sender: User, now: int) -> Document:
    return Document(
        id=stage.dice.id(),
        title=script.title,
        description=script.description,
        sender=sender,
        signers=[new_signer(stage.dice, recipient) for recipient in _recipients(script)],
        cc=tuple(script.cc),
        labels=tuple(script.labels),
        metadata=dict(script.metadata),
        on_behalf_of=script.on_behalf_of,
        ordered=script.ordered,
        has_context=script.has_context,
        created_at=now,
        expires_at=now + script.expiry_days * DAY,
        active_at=now,
        active_by=sender.email,
    )


class Life:
    def __init__(self, stage: Stage, document: Document, script: Script) -> None:
        self._stage = stage
        self._dice = stage.dice
        self._document = document
        self._act = Actions(stage, document)
        self._fate = script.fate
        self._twists = script.twists

    def story(self) -> Story:
        if self._fate is Fate.SEND_FAILED:
            self._act.fail_to_send()
            return
        if self._fate is Fate.DRAFT or Twist.DRAFT_FIRST in self._twists:
            self._act.save_draft()
            if self._fate is Fate.DRAFT:
                return
            yield self._stage.pause(HOUR)
        self._act.send()
        yield from self._while_open(self._plot())
        yield from self._aftermath()

    def _while_open(self, plot: Story) -> Story:
        """Steps through `plot` until the document is closed, by the plot or by the caller, or expires."""
        document, clock = self._document, self._stage.clock
        while document.is_open:
            pause = next(plot, None)
            left = document.expires_at - clock.now
            if not document.is_open:
                return
            yield max(0, left if pause is None else min(pause, left))
            if document.is_open and clock.now >= document.expires_at:
                self._act.expire()

    def _plot(self) -> Story:
        if self._twists:
            yield from self._before_opening()
        if self._fate is Fate.REVOKED:
            yield self._stage.pause(DAY)
            self._act.revoke(self._dice.pick(words.REVOKE_REASONS))
        elif self._fate is Fate.EXPIRED:
            yield from self._stall()
        elif self._fate is Fate.TANGLED:
            yield from Tangles(self._stage, self._act).story()
        elif self._fate is not Fate.MANUAL:
            yield from self._signing(first_twists=bool(self._twists))

    def _before_opening(self) -> Story:
        act, twists, pause = self._act, self._twists, self._stage.pause
        is_person = not self._document.awaited[0].members
        if Twist.BOUNCE in twists:
            yield self._dice.between(5, 90)
            act.bounce()
        if Twist.EDIT_FAILED in twists:
            yield pause(HOUR)
            act.fail_to_edit()
        # Only documents that will be completed or declined need a bounced address corrected.
        fixes_bounce = Twist.BOUNCE in twists and self._fate in (Fate.COMPLETED, Fate.DECLINED)
        if is_person and (fixes_bounce or Twist.EDIT in twists):
            yield pause(8 * HOUR)
            act.edit(self._colleague())
        if Twist.REMINDER in twists:
            yield pause(DAY)
            act.remind()
        if Twist.AUTOMATIC_REMINDER in twists:
            yield 2 * DAY
            act.remind(automatic=True)
        if Twist.EXTENSION in twists:
            yield pause(DAY)
            act.extend_expiry()
        if is_person and Twist.REASSIGNMENT in twists:
            yield pause(3 * HOUR)
            act.view()
            yield self._dice.between(MINUTE, 10 * MINUTE)
            act.reassign(self._colleague(), self._dice.pick(words.REASSIGN_REASONS))
        yield from self._authentication()

    def _authentication(self) -> Story:
        if Twist.WRONG_CODE in self._twists:
            yield self._stage.pause(3 * HOUR)
            self._act.fail_code()
            yield self._stage.pause(8 * HOUR)
            self._act.unlock()
        for twist, (kind, fails_first) in _CHECKS.items():
            if twist in self._twists:
                for fails in (True, False) if fails_first else (False,):
                    yield self._stage.pause(5 * HOUR)
                    self._act.check(kind, "Initiated")
                    yield self._dice.between(40, 5 * MINUTE)
                    self._act.check(kind, "Failed" if fails else "Succeeded")

    def _signing(self, *, first_twists: bool) -> Story:
        act, document = self._act, self._document
        while awaited := document.awaited:
            signer = awaited[0] if first_twists else self._dice.pick(awaited)
            yield self._stage.pause(self._dice.pick((20 * MINUTE, 2 * HOUR, 18 * HOUR)))
            act.view(signer)
            if first_twists:
                yield from self._hesitation(signer)
                first_twists = False
            yield self._dice.between(40, 15 * MINUTE)
            if self._fate is Fate.DECLINED and len(document.unsigned) == 1:
                act.decline(self._dice.pick(words.DECLINE_REASONS), signer)
                return
            act.sign(signer)

    def _hesitation(self, signer: Signer) -> Story:
        if Twist.SAVE in self._twists:
            yield self._dice.between(MINUTE, 10 * MINUTE)
            self._act.save_progress(signer)
        if Twist.SECOND_VIEW in self._twists:
            yield self._stage.pause(4 * HOUR)
            self._act.view(signer)

    def _stall(self) -> Story:
        if not self._document.needs_attention and self._dice.chance(0.6):
            yield self._stage.pause(DAY)
            self._act.view()
        yield 3 * DAY
        self._act.remind(automatic=True)

    def _aftermath(self) -> Story:
        document = self._document
        revivable = self._stage.switches.expired_can_be_revived and Twist.REVIVAL in self._twists
        if revivable and document.status == "Expired":
            yield self._stage.pause(DAY)
            self._act.extend_expiry()
            yield from self._while_open(self._signing(first_twists=False))
        if Twist.DELETION in self._twists:
            yield self._stage.pause(2 * DAY)
            self._act.delete()

    def _colleague(self) -> Person:
        return invent_colleague(self._dice, self._document.awaited[0].person)
