"""What a document is and how its life will go: written by a test, or made up."""

import functools
import unicodedata
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto

from app.simulator import words
from app.simulator.dice import Dice
from app.simulator.model import Group, Person, Recipient, User


class Fate(Enum):
    COMPLETED = auto()
    DECLINED = auto()
    REVOKED = auto()
    EXPIRED = auto()
    DRAFT = auto()
    SEND_FAILED = auto()
    MANUAL = auto()  # Sent, then left to the caller until it expires.
    TANGLED = auto()  # Anything may happen to any signer, any number of times.


class Twist(Enum):
    """An optional step in a document's life. Twists that involve a signer apply to the first one."""

    DRAFT_FIRST = auto()
    BOUNCE = auto()
    EDIT = auto()
    EDIT_FAILED = auto()
    REMINDER = auto()
    AUTOMATIC_REMINDER = auto()
    REASSIGNMENT = auto()
    WRONG_CODE = auto()
    IDENTITY_CHECK = auto()
    IDENTITY_FAILURE = auto()
    KBA_CHECK = auto()
    KBA_FAILURE = auto()
    SAVE = auto()
    SECOND_VIEW = auto()
    EXTENSION = auto()
    REVIVAL = auto()  # After expiry, and only where the switches allow it.
    DELETION = auto()


@dataclass(slots=True, kw_only=True)
class Script:
    title: str = "Service agreement"
    description: str = ""
    signers: Sequence[Person | Group | Recipient] = (Person("Maya Hartley", "maya.hartley@example.com"),)
    fate: Fate = Fate.COMPLETED
    twists: Collection[Twist] = ()
    sender: User | None = None  # The account's owner, unless given.
    ordered: bool = False
    cc: Sequence[str] = ()
    labels: Sequence[str] = ()
    metadata: Mapping[str, str] = field(default_factory=dict)
    on_behalf_of: Person | None = None
    has_context: bool = True
    expiry_days: int = 60


OWN_DOMAIN = "meridian.example"

_FATES = (
    [Fate.COMPLETED] * 80
    + [Fate.DECLINED] * 5
    + [Fate.REVOKED] * 4
    + [Fate.EXPIRED] * 7
    + [Fate.DRAFT] * 2
    + [Fate.SEND_FAILED] * 2
)
_TWISTS = [*Twist, Twist.REMINDER, Twist.AUTOMATIC_REMINDER, Twist.BOUNCE, Twist.SECOND_VIEW]
_TWIST_COUNTS = [0] * 13 + [1] * 6 + [2]
_SIGNER_COUNTS = [1] * 14 + [2] * 5 + [3]
_KINDS = tuple(words.AGREEMENTS)
_CONTRACTS_DESK = Person("Meridian Contracts", f"contracts@{OWN_DOMAIN}")


@functools.cache
def _plain(word: str) -> str:
    return "".join(filter(str.isalpha, unicodedata.normalize("NFKD", word).lower()))


def invent_person(dice: Dice, domain: str) -> Person:
    if dice.chance(0.04):
        name, mailbox = dice.pick(words.NON_LATIN_NAMES)
        return Person(name, f"{mailbox}@{domain}")
    given, family = dice.pick(words.GIVEN_NAMES), dice.pick(words.FAMILY_NAMES)
    return Person(f"{given} {family}", f"{_plain(given)}.{_plain(family)}@{domain}")


def invent_people(dice: Dice, domain: str, count: int) -> list[Person]:
    people: dict[Person, None] = {}
    while len(people) < count:
        people[invent_person(dice, domain)] = None
    return list(people)


def invent_colleague(dice: Dice, of: Person) -> Person:
    return next(person for person in invent_people(dice, of.email.partition("@")[2], 2) if person != of)


def invent_agreement(dice: Dice) -> tuple[str, str]:
    """A label, and a kind of agreement that would carry it."""
    label = dice.pick(_KINDS)
    return label, dice.pick(words.AGREEMENTS[label])


def invent_script(dice: Dice, users: Sequence[User], *, null_context_share: float) -> Script:
    label, agreement = invent_agreement(dice)
    company = dice.pick(words.COMPANY_NAMES)
    domain = f"{_plain(company)}.example"
    people = invent_people(dice, domain, dice.pick(_SIGNER_COUNTS))
    subject = people[0].name if label == "people" else f"{company} {dice.pick(words.TRADES)}"
    signers: list[Person | Group] = [*people]
    if dice.chance(0.04):
        signers.append(Group(dice.pick(words.GROUP_NAMES), tuple(invent_people(dice, OWN_DOMAIN, 2))))
    sender = dice.pick(users)
    reference = f"{label[0].upper()}-{dice.between(10_000, 999_999)}"
    return Script(
        title=f"{agreement} – {subject}",
        description=f"{dice.pick(words.OPENINGS)} {dice.pick(words.CLOSINGS)}",
        signers=signers,
        fate=dice.pick(_FATES),
        twists=[dice.pick(_TWISTS) for _ in range(dice.pick(_TWIST_COUNTS))],
        sender=sender,
        ordered=len(signers) > 1 and dice.chance(0.5),
        cc=(f"records@{domain}",) if dice.chance(0.3) else (),
        labels=(label, dice.pick(words.EXTRA_LABELS)) if dice.chance(0.4) else (label,),
        metadata={
            "reference": reference,
            "customer": subject,
            "owner": sender.person.name,
            "costCentre": f"{label}-{dice.between(100, 140)}",
            "recordUrl": f"https://crm.{OWN_DOMAIN}/{label}/records/{reference}",
        },
        # Only the owner sends on behalf, so that one key can list every document under any switches.
        on_behalf_of=_CONTRACTS_DESK if sender is users[0] and dice.chance(0.12) else None,
        has_context=not dice.chance(null_context_share),
        expiry_days=dice.pick((7, 14, 30, 60, 60)),
    )
