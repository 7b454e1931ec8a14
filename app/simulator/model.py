"""The account's true state, which bodies and API replies are drawn from and tests compare against."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

Json = dict[str, Any]
Environment = Literal["Live", "Test"]
SignerType = Literal["Signer", "Reviewer", "InPersonSigner"]


class Person(NamedTuple):
    name: str
    email: str


class Group(NamedTuple):
    """Any one member may sign for all."""

    name: str
    members: tuple[Person, ...]


class Recipient(NamedTuple):
    """A signer or group, with what the sender chose for them."""

    who: Person | Group
    order: int
    type: SignerType = "Signer"
    phone: str = ""  # If given, they are invited by text message.


@dataclass(frozen=True, slots=True)
class User:
    id: str
    person: Person
    team_id: str
    role: Literal["account admin", "team admin", "member"]

    @property
    def email(self) -> str:
        return self.person.email

    def oversees(self, other: "User") -> bool:
        return self.role == "account admin" or (self.role == "team admin" and self.team_id == other.team_id)


@dataclass(slots=True, eq=False)
class Signer:
    id: str
    name: str
    email: str  # Empty for a group.
    order: int
    type: SignerType = "Signer"
    phone: str = ""
    members: list["Signer"] = field(default_factory=list)
    status: str = "NotCompleted"
    authentication: str = "None"
    check_status: str | None = None  # Of the identity or knowledge check.
    viewed: bool = False  # The flag that BoldSign shows, which may be left over from an earlier signer.
    bounced: bool = False
    locked_out: bool = False
    replaced: bool = False  # Reassigned to someone who has a row of their own.
    reassign_message: str | None = None
    decline_message: str | None = None
    active_at: int | None = None
    reminded_at: int | None = None
    # The truth about the present signer, which no body or reply states.
    is_invited: bool = False
    invited_at: list[int] = field(default_factory=list)  # An edit can end their turn, and it then comes again.
    opened_at: list[int] = field(default_factory=list)
    failed_at: int | None = None
    finished_at: int | None = None

    @property
    def acting(self) -> "Signer":
        """The signer who performs actions: for a group, its last member that the invitation reached."""
        return next((member for member in reversed(self.members) if not member.bounced), self)

    @property
    def person(self) -> Person:
        return Person(self.acting.name, self.acting.email)

    @property
    def channel(self) -> str:
        return "SMS" if self.phone else "Email"

    @property
    def is_unreachable(self) -> bool:
        return all(each.bounced for each in self.members or [self])

    def start_afresh(self) -> None:
        """For a request that goes out again, or to someone else."""
        self.status, self.check_status, self.bounced, self.locked_out = "NotCompleted", None, False, False
        self.is_invited, self.invited_at, self.opened_at, self.failed_at, self.finished_at = False, [], [], None, None


@dataclass(slots=True, eq=False)
class Event:
    """Something that happened. It may fire a webhook, enter the API's history, or both."""

    id: str
    type: str
    time: int
    environment: Environment
    sender: User
    document_id: str | None = None
    actor: Person | None = None
    logged_as: Person | None = None  # Whom the API's history names in place of the actor.
    recipient: Person | None = None
    action: str | None = None  # Its name in the API's history.
    fired: bool = True
    content: bytes = field(default=b"{}", repr=False)  # The body's keys other than `event`, frozen when fired.

    @property
    def actor_email(self) -> str | None:
        return self.actor.email if self.actor else None

    @property
    def in_history(self) -> bool:
        return self.action is not None


@dataclass(slots=True, eq=False, kw_only=True)
class Document:
    id: str
    title: str
    description: str
    sender: User
    signers: list[Signer]
    cc: tuple[str, ...]
    labels: tuple[str, ...]
    metadata: dict[str, str]
    on_behalf_of: Person | None
    ordered: bool
    has_context: bool
    created_at: int
    expires_at: int
    active_at: int
    active_by: str
    last_action: str = "None"
    status: str = "Draft"  # BoldSign's own values, or SendFailed for one that never came to exist.
    revoke_message: str | None = None
    bounced_channel: str | None = None  # Of the latest bounce.
    deleted: bool = False
    log: list[Event] = field(default_factory=list, repr=False)

    @property
    def events(self) -> list[Event]:
        """The events that fired a webhook, whether or not one was listening."""
        return [event for event in self.log if event.fired]

    @property
    def history(self) -> list[Event]:
        """The events in the API's history, including those that fire no webhook."""
        return [event for event in self.log if event.in_history]

    @property
    def is_open(self) -> bool:
        return self.status == "InProgress"

    @property
    def unsigned(self) -> list[Signer]:
        return [signer for signer in self.signers if signer.status == "NotCompleted" and not signer.replaced]

    @property
    def awaited(self) -> list[Signer]:
        """The signers whose turn it is."""
        unsigned = self.unsigned
        turn = min((signer.order for signer in unsigned), default=0)
        return [signer for signer in unsigned if signer.order == turn] if self.ordered else unsigned

    @property
    def needs_attention(self) -> bool:
        return self.is_open and any(signer.is_unreachable or signer.locked_out for signer in self.signers)

    def is_addressed_to(self, email: str) -> bool:
        return email in self.cc or any(
            each.email == email for signer in self.signers for each in signer.members or [signer]
        )
