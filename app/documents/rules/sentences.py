"""One plain sentence for each timeline entry."""

from app.boldsign.event_types import By, EventGroup, event_type
from app.boldsign.facts import Person, Signer
from app.core.rules.wording import listed
from app.documents.rules.timeline import TimelineEntry

_CHANNELS = {"SMS": "text message", "WhatsApp": "WhatsApp message"}


def sentence_for(entry: TimelineEntry) -> str:
    known = event_type(entry.type)
    text = known.sentence
    if not _recipients(entry):
        text = text.removesuffix(" to {whom}")
    who = entry.actor.label if entry.actor else ""
    if not who:
        who = "a signer" if known.by is By.SIGNER else "someone"
        who = who.capitalize() if text.startswith("{who}") else who
    sentence = text.format(
        who=who,
        whom=listed(_recipients(entry)) or "the signers",
        title=entry.snapshot.title or "An address",
        channel=_CHANNELS.get(entry.snapshot.bounced_channel, "email"),
        type=entry.type,
    )
    if known.group is EventGroup.OTHER and entry.actor:
        sentence += f" for {who}"
    detail = detail_of(entry)
    return f"{sentence}: {detail}" if detail else sentence


def detail_of(entry: TimelineEntry) -> str:
    """The reason that someone gave, or the error."""
    snapshot = entry.snapshot
    match entry.type:
        case "Declined":
            reasons = [signer.decline_message for signer in _actor_first(entry)]
            return next(filter(None, reasons), snapshot.decline_message)
        case "Reassigned":
            return next(filter(None, (signer.reassign_message for signer in _actor_first(entry))), "")
        case "Revoked":
            return snapshot.revoke_message
        case "Edited":
            return "; ".join(_change(old, new) for old, new in entry.changes)
        case "DeliveryFailed" if entry.actor and entry.actor.name and snapshot.bounced_channel not in _CHANNELS:
            return entry.actor.email
    return snapshot.error if entry.type.endswith("Failed") else ""


def _recipients(entry: TimelineEntry) -> list[str]:
    people = entry.others
    if entry.type == "Sent" and not people:
        signers = entry.snapshot.signers
        first = min((signer.person.order for signer in signers), default=0)
        people = tuple(s.person for s in signers if not entry.snapshot.ordered or s.person.order == first)
    return [person.label for person in people if person.label]


def _actor_first(entry: TimelineEntry) -> list[Signer]:
    order = entry.actor.order if entry.actor else None
    return sorted(entry.snapshot.signers, key=lambda s: (s.person != entry.actor, s.person.order != order))


def _change(old: Person, new: Person) -> str:
    if old.email and old.email != new.email:
        return f"{old.email} became {new.email}"
    return f"{old.name} became {new.name}"
