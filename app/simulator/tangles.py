"""Lives in which signers are swapped, corrected, renumbered and stuck, far more often than in a real account."""

from collections.abc import Callable, Collection, Iterator
from functools import partial

from app.simulator import words
from app.simulator.actions import Actions
from app.simulator.clock import HOUR, MINUTE, Story
from app.simulator.dice import Dice
from app.simulator.model import Group, Person, Recipient, Signer, SignerType
from app.simulator.script import Fate, Script, Twist, invent_person
from app.simulator.stage import Stage

Step = Callable[[], object]

_DOMAIN = "tangle.example"
_TYPES: tuple[SignerType, ...] = ("Signer", "Signer", "Signer", "Signer", "Reviewer", "InPersonSigner")


def _stranger(dice: Dice, known: Collection[Person]) -> Person:
    while True:
        person = invent_person(dice, _DOMAIN)
        if not any(person.name == one.name or person.email == one.email for one in known):
            return person


def _phone(dice: Dice) -> str:
    # This range is set aside for fiction.
    return f"7700900{dice.between(0, 899):03}"


def tangled_script(dice: Dice, *, has_context: bool) -> Script:
    ordered, order = dice.chance(0.6), 0
    people: list[Person] = []
    recipients: list[Recipient] = []
    for _ in range(dice.between(1, 4)):
        order += not (order and dice.chance(0.3))
        people.append(person := _stranger(dice, people))
        who: Person | Group = person
        earlier = dice.pick(recipients) if recipients else None
        if dice.chance(0.15):
            people.append(_stranger(dice, people))
            who = Group(f"{dice.pick(words.GROUP_NAMES)} {len(people)}", (person, people[-1]))
        elif earlier and isinstance(earlier.who, Person) and dice.chance(0.3):
            # Two people may share an address, and with a signing order one person may have two turns.
            has_two_turns = ordered and earlier is recipients[-1] and earlier.order != order and dice.chance(0.5)
            who = earlier.who if has_two_turns else Person(person.name, earlier.who.email)
        recipients.append(Recipient(who, order, dice.pick(_TYPES), _phone(dice) if dice.chance(0.15) else ""))
    twists = [Twist.DRAFT_FIRST] if dice.chance(0.1) else []
    return Script(signers=recipients, fate=Fate.TANGLED, twists=twists, ordered=ordered, has_context=has_context)


class Tangles:
    def __init__(self, stage: Stage, act: Actions) -> None:
        self._stage = stage
        self._dice = stage.dice
        self._act = act
        self._document = act.document
        self._known = [
            Person(one.name, one.email) for signer in act.document.signers for one in (signer, *signer.members)
        ]

    def story(self) -> Story:
        self._bounce_at_once()
        while self._document.is_open:
            yield self._dice.pick((3 * MINUTE, 10 * MINUTE, 3 * HOUR, 30 * HOUR))
            signer = self._dice.pick(self._document.awaited)
            steps: list[Step] = [*self._by_the_sender()] if self._dice.chance(0.17) else [*self._for_signer(signer)]
            if steps:
                self._dice.pick(steps)()
            self._bounce_at_once()

    def _bounce_at_once(self) -> None:
        """A bounce can be reported in the same second as its invitation, and as other bounces."""
        for signer in self._document.awaited if self._document.is_open else ():
            while (
                signer.invited_at[-1:] == [self._stage.clock.now]
                and not signer.opened_at
                and not signer.is_unreachable
                and self._dice.chance(0.2)
            ):
                self._act.bounce(signer)

    def _for_signer(self, signer: Signer) -> Iterator[Step]:
        act, is_person = self._act, not signer.members
        if signer.is_unreachable:
            if is_person:
                yield partial(self._correct_address, signer)
        elif signer.locked_out:
            # Unlocking fires no webhook, so only the view that follows tells a listener.
            yield lambda: (act.unlock(signer), act.view(signer))
        elif signer.check_status == "Failed":
            yield partial(act.check, "IdVerification", "Succeeded", signer)
        elif not signer.opened_at:
            yield from [partial(act.view, signer)] * 6
            yield partial(act.bounce, signer)
            if is_person and signer.authentication != "IdVerification":
                yield partial(act.fail_code, signer)
            if is_person and signer.authentication != "AccessCode":
                yield partial(act.check, "IdVerification", "Failed", signer)
        else:
            yield from [partial(act.sign, signer)] * 10
            yield from (partial(act.view, signer), partial(act.save_progress, signer))
            if self._dice.chance(0.3):
                yield partial(act.decline, signer=signer)
            if is_person and signer.type != "InPersonSigner":
                yield from [lambda: act.reassign(self._colleague_of(signer), signer=signer)] * 4

    def _by_the_sender(self) -> Iterator[Step]:
        act, dice, document = self._act, self._dice, self._document
        one, other = dice.pick(document.unsigned), dice.pick(document.unsigned)
        yield partial(act.retitle, f"{document.title} (revised)")
        yield partial(act.remind, dice.pick(document.awaited))
        yield lambda: act.add_signer(Recipient(self._newcomer(), one.order), moving_others=dice.chance(0.5))
        if not one.members:
            yield partial(self._correct_address, one)
            yield partial(act.edit, Person(f"{one.name} Jr", one.email), one)
        if one is not other and not any(signer.replaced for signer in document.signers):
            if len({signer.person for signer in document.signers}) == len(document.signers):
                yield partial(act.renumber, {one: other.order, other: one.order})
            yield partial(act.remove_signer, one)
        if signed := [signer for signer in document.signers if signer.status == "Completed"]:
            yield partial(act.reset, dice.pick(signed))
        if dice.chance(0.1):
            yield dice.pick((act.revoke, act.expire))

    def _correct_address(self, signer: Signer) -> None:
        if signer.phone and signer.bounced:
            self._act.edit(signer.person, signer, phone=f"{int(signer.phone) + 1}")
        else:
            newcomer = self._newcomer()
            self._act.edit(newcomer if self._dice.chance(0.5) else Person(signer.name, newcomer.email), signer)

    def _colleague_of(self, signer: Signer) -> Person:
        """Usually someone new. Now and then whoever gave it to them, or someone else at their address."""
        givers = [
            event.actor
            for event in self._document.log
            if event.type == "Reassigned" and event.recipient == signer.person
        ]
        holders = [one.person for one in self._document.signers if not one.replaced]
        if givers and givers[-1] and givers[-1] not in holders and self._dice.chance(0.3):
            return givers[-1]
        newcomer = self._newcomer()
        return Person(newcomer.name, signer.email) if self._dice.chance(0.15) else newcomer

    def _newcomer(self) -> Person:
        self._known.append(_stranger(self._dice, self._known))
        return self._known[-1]
