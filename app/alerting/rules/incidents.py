"""What an incident is, and when people are told of it."""

from datetime import datetime, timedelta
from enum import StrEnum
from typing import NamedTuple

from app.boldsign.facts import Environment

MINUTE, HOUR, DAY = timedelta(minutes=1), timedelta(hours=1), timedelta(days=1)

# Counted from the first try. BoldSign's documentation also allows them to add up, which ends 10 hours later.
RETRIES = (MINUTE, 15 * MINUTE, 45 * MINUTE, HOUR, 8 * HOUR, 24 * HOUR)
RETRIES_END = RETRIES[-1]
DISABLE = RETRIES_END + 7 * DAY
WARNING_AFTER = 5 * MINUTE
LAST_CALL = DISABLE - 6 * HOUR


class Kind(StrEnum):
    DELIVERY_FAILING = "delivery_failing"
    SECRET_ROLLED = "secret_rolled"
    UNUSUALLY_QUIET = "unusually_quiet"
    MISSED_EVENTS = "missed_events"
    UNREACHABLE = "unreachable"
    RECONCILIATION_FAILING = "reconciliation_failing"
    FORWARDING_FAILING = "forwarding_failing"
    STORAGE_FAILING = "storage_failing"
    DISK_LOW = "disk_low"


class Severity(StrEnum):
    WARNING = "warning"
    CRITICAL = "critical"

    def reaches(self, minimum: "Severity") -> bool:
        return self is Severity.CRITICAL or minimum is Severity.WARNING


class IncidentState(StrEnum):
    OPEN = "open"
    ACKNOWLEDGED = "acknowledged"
    RESOLVED = "resolved"


class Concern(NamedTuple):
    """At most one incident is open for each. An environment without a webhook is the unknown URL."""

    kind: Kind
    webhook_id: int | None = None
    environment: Environment | None = None
    destination_id: int | None = None


class Trouble(NamedTuple):
    since: datetime
    # The newest evidence. A closed incident opens again only on evidence newer than its closing.
    latest_at: datetime
    cause: str = ""
    detail: str = ""
    # All that was refused has been recovered, but BoldSign has not had its 200 yet.
    fixed: bool = False
    # The last verified delivery when the trouble was last seen. Any other value means that one has come since.
    verified_at: datetime | None = None


class Stage(NamedTuple):
    after: timedelta
    severity: Severity = Severity.CRITICAL
    despite_acknowledgement: bool = False


_DAILY = tuple(Stage(20 * HOUR + days * DAY) for days in range(1, 7))
_ROAD = (
    Stage(WARNING_AFTER, Severity.WARNING),
    Stage(20 * MINUTE, despite_acknowledgement=True),
    Stage(2 * HOUR),
    Stage(10 * HOUR),
    Stage(20 * HOUR, despite_acknowledgement=True),
    *_DAILY,
    Stage(LAST_CALL, despite_acknowledgement=True),
    Stage(DISABLE, despite_acknowledgement=True),
)
_WHILE_FIXED = tuple(stage for stage in _ROAD if stage.after >= 20 * HOUR)
_ONCE = Stage(timedelta(0), Severity.WARNING)


class Step(NamedTuple):
    stage: Stage
    tell: bool


def next_step(
    kind: Kind, trouble: Trouble, *, reached: timedelta | None, acknowledged: bool, now: datetime
) -> Step | None:
    """The latest stage that is due and not yet reached. So a gap sends one message, and a clock set back none."""
    if kind is not Kind.DELIVERY_FAILING:
        return Step(_ONCE, tell=True) if reached is None else None
    stages = _WHILE_FIXED if trouble.fixed else _ROAD
    due = [one for one in stages if (reached is None or one.after > reached) and one.after <= now - trouble.since]
    if not due:
        return None
    return Step(due[-1], tell=not acknowledged or any(stage.despite_acknowledgement for stage in due))
