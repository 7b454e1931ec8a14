"""BoldSign's event types, with the label, group and wording of each."""

from enum import StrEnum
from typing import NamedTuple

VERIFICATION = "Verification"
# signwatch's own type, for a verified body that names none.
UNREADABLE = "Unreadable"


class EventGroup(StrEnum):
    SIGNING = "signing"
    PROBLEMS = "problems"
    IDENTITY = "identity"
    TEMPLATES = "templates"
    SENDERS = "senders"
    OTHER = "other"


GROUP_LABELS = {
    EventGroup.SIGNING: "Signing",
    EventGroup.PROBLEMS: "Problems",
    EventGroup.IDENTITY: "Identity checks",
    EventGroup.TEMPLATES: "Templates",
    EventGroup.SENDERS: "Sender identities",
    EventGroup.OTHER: "Other",
}


class Tone(StrEnum):
    NEUTRAL = "neutral"
    ACTIVE = "active"
    GOOD = "good"
    WARNING = "warning"
    BAD = "bad"


class By(StrEnum):
    SIGNER = "signer"
    SENDER = "sender"
    NOBODY = "nobody"


class EventType(NamedTuple):
    label: str
    group: EventGroup
    tone: Tone
    by: By
    # In this template `who` is the actor, `whom` the people acted on, `title` a template name or sender address.
    sentence: str


def _table(group: EventGroup, **rows: tuple[str, Tone, By, str]) -> dict[str, EventType]:
    return {name: EventType(label, group, tone, by, text) for name, (label, tone, by, text) in rows.items()}


# fmt: off
EVENT_TYPES = _table(
    EventGroup.SIGNING,
    DraftCreated=("Draft created", Tone.NEUTRAL, By.SENDER, "{who} created a draft"),
    Sent=("Sent", Tone.ACTIVE, By.SENDER, "{who} sent it to {whom}"),
    Edited=("Edited", Tone.NEUTRAL, By.SENDER, "{who} edited it"),
    Reminder=("Reminder", Tone.NEUTRAL, By.SENDER, "{who} reminded {whom}"),
    Viewed=("Viewed", Tone.NEUTRAL, By.SIGNER, "{who} opened it"),
    SignerSaved=("Progress saved", Tone.NEUTRAL, By.SIGNER, "{who} saved their progress"),
    Reassigned=("Reassigned", Tone.NEUTRAL, By.SIGNER, "{who} reassigned it to {whom}"),
    Signed=("Signed", Tone.GOOD, By.SIGNER, "{who} signed"),
    Completed=("Completed", Tone.GOOD, By.NOBODY, "Everyone has signed"),
    Declined=("Declined", Tone.BAD, By.SIGNER, "{who} declined"),
    Revoked=("Revoked", Tone.WARNING, By.SENDER, "{who} revoked it"),
    Expired=("Expired", Tone.WARNING, By.NOBODY, "It expired before everyone had signed"),
) | _table(
    EventGroup.PROBLEMS,
    SendFailed=("Send failed", Tone.BAD, By.NOBODY, "It could not be sent"),
    EditFailed=("Edit failed", Tone.BAD, By.NOBODY, "An edit was refused"),
    DeliveryFailed=("Bounced", Tone.BAD, By.SIGNER, "The {channel} to {who} bounced"),
    AuthenticationFailed=("Authentication failed", Tone.BAD, By.SIGNER, "{who} failed authentication"),
) | _table(
    EventGroup.IDENTITY,
    IdentityVerificationInitiated=("ID check started", Tone.NEUTRAL, By.SIGNER, "{who} started an ID check"),
    IdentityVerificationSucceeded=("ID check passed", Tone.GOOD, By.SIGNER, "{who} passed the ID check"),
    IdentityVerificationFailed=("ID check failed", Tone.BAD, By.SIGNER, "{who} failed the ID check"),
    KBAInitiated=("Questions started", Tone.NEUTRAL, By.SIGNER, "{who} started the identity questions"),
    KBASucceeded=("Questions passed", Tone.GOOD, By.SIGNER, "{who} passed the identity questions"),
    KBAFailed=("Questions failed", Tone.BAD, By.SIGNER, "{who} failed the identity questions"),
) | _table(
    EventGroup.TEMPLATES,
    TemplateDraftCreated=("Template drafted", Tone.NEUTRAL, By.SENDER, "{who} drafted a template"),
    TemplateCreated=("Template created", Tone.NEUTRAL, By.SENDER, "{who} created a template"),
    TemplateEdited=("Template edited", Tone.NEUTRAL, By.SENDER, "{who} edited a template"),
    TemplateCreateFailed=("Template failed", Tone.BAD, By.NOBODY, "A template could not be created"),
    TemplateSendFailed=("Template send failed", Tone.BAD, By.NOBODY, "Sending from a template failed"),
) | _table(
    EventGroup.SENDERS,
    SenderIdentityCreated=("Sender added", Tone.NEUTRAL, By.NOBODY, "{title} was added as a sender"),
    SenderIdentityUpdated=("Sender updated", Tone.NEUTRAL, By.NOBODY, "The sender {title} was updated"),
    SenderIdentityVerified=("Sender verified", Tone.GOOD, By.NOBODY, "{title} agreed to be a sender"),
    SenderIdentityDenied=("Sender denied", Tone.BAD, By.NOBODY, "{title} refused to be a sender"),
    SenderIdentityRevoked=("Sender revoked", Tone.WARNING, By.NOBODY, "The sender {title} was revoked"),
    SenderIdentityDeleted=("Sender deleted", Tone.NEUTRAL, By.NOBODY, "The sender {title} was deleted"),
)
# fmt: on

# Breaks ties between events with the same timestamp, which has a resolution of one second.
_LIFECYCLE = (
    "DraftCreated SendFailed Sent Edited EditFailed Reminder AuthenticationFailed "
    "IdentityVerificationInitiated IdentityVerificationFailed IdentityVerificationSucceeded "
    "KBAInitiated KBAFailed KBASucceeded Viewed SignerSaved Reassigned Signed DeliveryFailed"
)
_RANKS = {name: rank for rank, name in enumerate(_LIFECYCLE.split())}
_RANKS |= dict.fromkeys(("Expired", "Declined", "Revoked", "Completed"), 100)


def lifecycle_rank(name: str) -> int:
    return _RANKS.get(name, 99)


def event_type(name: str) -> EventType:
    if name == UNREADABLE:
        return EventType(name, EventGroup.OTHER, Tone.WARNING, By.NOBODY, "A verified delivery could not be read")
    unknown = EventType(name, EventGroup.OTHER, Tone.NEUTRAL, By.NOBODY, "BoldSign reported “{type}”")
    return EVENT_TYPES.get(name, unknown)
