"""One plain sentence for each timeline entry."""

from app.boldsign import statuses
from app.boldsign.event_types import By, EventGroup, event_type
from app.boldsign.facts import Person, Signer, SignerType
from app.core.rules.wording import listed
from app.documents.rules.timeline import TimelineEntry

_INVITATIONS = {"Email": "email", "SMS": "text message", "WhatsApp": "WhatsApp message"}


def invitation_by(channel: str) -> str:
    return _INVITATIONS.get(channel, "invitation")


def sentence_for(entry: TimelineEntry) -> str:
    known = event_type(entry.type)
    text = _for_reviewers(entry) or known.sentence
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
        channel=invitation_by(entry.snapshot.bounced_channel),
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
        case "DeliveryFailed" if entry.actor and entry.actor.name and snapshot.bounced_channel == "Email":
            return entry.actor.email
    return snapshot.error if entry.type.endswith("Failed") else ""


def _for_reviewers(entry: TimelineEntry) -> str:
    """BoldSign reports a review as a signature."""
    if entry.type not in ("Signed", "Completed"):
        return ""
    rows = entry.snapshot.signers
    if entry.type == "Completed":
        return "Everyone has signed or reviewed it" if any(row.type is SignerType.REVIEWER for row in rows) else ""
    if entry.actor:
        named = [row for row in rows if entry.actor.identity in {one.person.identity for one in row.with_members}]
        rows = tuple([row for row in named if row.person.order == entry.actor.order] or named)
    are_reviewers = {row.type is SignerType.REVIEWER for row in rows if row.status == statuses.COMPLETED}
    if True not in are_reviewers:
        return ""
    return "{who} signed or reviewed it" if False in are_reviewers else "{who} reviewed it"


def _recipients(entry: TimelineEntry) -> list[str]:
    people = entry.others
    # An entry from the API has today's signers, who may have joined later.
    if entry.type == "Sent" and not people and entry.event_ids:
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
