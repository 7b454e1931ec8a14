"""A fact is the compact, parsed form in which an event or an API reply is stored.

Facts are stored as arrays, by position: add fields at the end, with a default, and never reorder them.
Times are Unix seconds, as BoldSign gives them.
"""

from enum import StrEnum

import msgspec


class Environment(StrEnum):
    LIVE = "Live"
    TEST = "Test"


class SignerType(StrEnum):
    SIGNER = "Signer"
    REVIEWER = "Reviewer"
    IN_PERSON = "InPersonSigner"


class Source(StrEnum):
    WEBHOOK = "webhook"
    API = "api"


class _Stored(msgspec.Struct, frozen=True, array_like=True, omit_defaults=True, gc=False):
    pass


class Person(_Stored, frozen=True):
    name: str = ""
    email: str = ""
    id: str = ""
    order: int = 0

    @property
    def label(self) -> str:
        return self.name or self.email

    @property
    def address(self) -> str:
        """What tells people apart. Groups, and some who sign in person or by text message, have only a name."""
        return self.email.casefold() or self.name

    @property
    def identity(self) -> tuple[str, str]:
        """Also tells apart people who share an address."""
        return self.address, self.name


class Signer(_Stored, frozen=True):
    person: Person
    status: str = ""
    viewed: bool = False
    bounced: bool = False
    authentication_failed: bool = False
    reassigned: bool = False
    last_activity_at: int | None = None
    last_reminded_at: int | None = None
    role: str = ""
    decline_message: str = ""
    reassign_message: str = ""
    # Any one member of a group may sign for it.
    members: tuple["Signer", ...] = ()
    phone: str = ""
    type: SignerType = SignerType.SIGNER
    # How the bounced invitation was sent. Only the API gives this for each signer.
    bounced_channel: str = ""
    # Whether they have passed an identity or knowledge check.
    check_passed: bool = False

    @property
    def with_members(self) -> tuple["Signer", ...]:
        return self, *self.members


class Snapshot(_Stored, frozen=True):
    """A document, template or sender identity as one event or API reply describes it."""

    title: str = ""
    status: str = ""
    sender: Person = Person()
    signers: tuple[Signer, ...] = ()
    created_at: int | None = None
    expires_at: int | None = None
    ordered: bool = False
    emails_disabled: bool = False
    labels: tuple[str, ...] = ()
    metadata: tuple[tuple[str, str], ...] = ()
    cc: tuple[Person, ...] = ()
    on_behalf_of: str = ""
    bounced_channel: str = ""
    revoke_message: str = ""
    decline_message: str = ""
    error: str = ""
    deleted: bool = False


class HistoryItem(_Stored, frozen=True):
    """A line of the API's document history, under the name of the matching event type."""

    type: str
    at: int
    person: Person = Person()
    recipient: Person = Person()
    # True if the action may fire no webhook, so that its absence is not reported as a missed event.
    unsure: bool = False


class Fact(_Stored, frozen=True):
    id: str
    type: str
    at: int
    environment: Environment
    # `kind` is BoldSign's `data.object`; `subject_id` is the id of the template or sender identity, if any.
    kind: str = ""
    subject_id: str = ""
    snapshot: Snapshot = Snapshot()
    actor_kind: str = ""
    actor_id: str = ""
    client_id: str = ""
    # The old values of the signers that this event changed.
    changed: tuple[Person, ...] = ()
    source: Source = Source.WEBHOOK
    history: tuple[HistoryItem, ...] = ()
    # For API replies only: the document's last activity, since `at` reflects when the reply was fetched.
    activity_at: int | None = None


encode_fact = msgspec.json.Encoder().encode
decode_fact = msgspec.json.Decoder(Fact).decode
