"""What an incident is about, and what a check can say of it."""

from datetime import datetime
from enum import StrEnum
from typing import NamedTuple

from app.alerting.rules.kinds import IncidentKind
from app.boldsign.facts import Environment


class Severity(StrEnum):
    WARNING = "warning"
    CRITICAL = "critical"

    def reaches(self, minimum: "Severity") -> bool:
        return self is Severity.CRITICAL or minimum is Severity.WARNING


class Escalation(StrEnum):
    """Which reminders an incident sends, from the mildest to the loudest."""

    ONCE = "once"
    # One warning, once the failure has lasted.
    UNCONFIRMED = "unconfirmed"
    # The same, and criticals in the last two days.
    LATE = "late"
    COUNTDOWN = "countdown"

    @property
    def rank(self) -> int:
        return list(Escalation).index(self)


class Outcome(StrEnum):
    """How an incident ended. Only RESOLVED says that the failure is over."""

    RESOLVED = "resolved"
    DISMISSED = "dismissed"
    SWITCHED_OFF = "switched_off"
    CLOSED = "closed"

    @property
    def label(self) -> str:
        return self.replace("_", " ").capitalize()


class IncidentKey(NamedTuple):
    """At most one incident is open per key. An environment without a webhook id means the unknown URL."""

    kind: IncidentKind
    webhook_id: int | None = None
    environment: Environment | None = None
    destination_id: int | None = None
    job: str | None = None


class Condition(NamedTuple):
    """Something that is wrong now."""

    since: datetime
    # When the newest evidence was found. An incident that an admin ended opens again only on newer evidence.
    latest_at: datetime
    cause: str = ""
    detail: str = ""
    # Every rejected delivery has been recovered, but BoldSign has not had its 200 yet.
    fixed: bool = False
    # The last verified delivery when the condition was last seen. Any other value means that one has come since.
    verified_at: datetime | None = None
    escalation: Escalation = Escalation.ONCE
    # False while nothing proves that the failed requests came from BoldSign.
    confirmed: bool = True
    # How many events are missing, for a kind that reports each wave of them.
    missing: int = 0


class Ending(NamedTuple):
    outcome: Outcome
    # Replaces the kind's own sentence.
    how: str = ""


RESOLVED, SWITCHED_OFF = Ending(Outcome.RESOLVED), Ending(Outcome.SWITCHED_OFF)

# None means no news, and leaves an open incident open: only an `Ending` ends one.
Verdict = Condition | Ending | None
