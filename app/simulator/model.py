"""The account's true state, which bodies and API replies are drawn from and tests compare against."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

Json = dict[str, Any]
Environment = Literal["Live", "Test"]


class Person(NamedTuple):
    name: str
    email: str


class Group(NamedTuple):
    """Any one member may sign for all."""

    name: str
    members: tuple[Person, ...]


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
    members: list["Signer"] = field(default_factory=list)
    status: str = "NotCompleted"
    authentication: str = "None"
    check_status: str | None = None  # Of the identity or knowledge check.
    viewed: bool = False
    bounced: bool = False
    locked_out: bool = False
    replaced: bool = False  # Reassigned to someone who has a row of their own.
    reassign_message: str | None = None
    decline_message: str | None = None
    active_at: int | None = None
    reminded_at: int | None = None

    @property
    def acting(self) -> "Signer":
        """The signer who performs actions: for a group, its last member."""
        return self.members[-1] if self.members else self

    @property
    def person(self) -> Person:
        return Person(self.acting.name, self.acting.email)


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
        return self.unsigned[:1] if self.ordered else self.unsigned

    @property
    def needs_attention(self) -> bool:
        return self.is_open and any(signer.bounced or signer.locked_out for signer in self.signers)

    def is_addressed_to(self, email: str) -> bool:
        return email in self.cc or any(
            each.email == email for signer in self.signers for each in signer.members or [signer]
        )
