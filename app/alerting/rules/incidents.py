"""Incident types and the escalation schedule."""

from datetime import datetime, timedelta
from enum import StrEnum
from typing import NamedTuple

from app.boldsign.facts import Environment

MINUTE, HOUR, DAY = timedelta(minutes=1), timedelta(hours=1), timedelta(days=1)

# Offsets from the first attempt. BoldSign's documentation can also be read as cumulative, ending 10 hours later.
RETRIES = (MINUTE, 15 * MINUTE, 45 * MINUTE, HOUR, 8 * HOUR, 24 * HOUR)
RETRIES_END = RETRIES[-1]
DISABLE = RETRIES_END + 7 * DAY
WARNING_AFTER = 5 * MINUTE
LAST_CALL = DISABLE - 6 * HOUR


class IncidentKind(StrEnum):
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


class IncidentKey(NamedTuple):
    """At most one incident is open per key. An environment with no webhook id stands for requests to unknown URLs."""

    kind: IncidentKind
    webhook_id: int | None = None
    environment: Environment | None = None
    destination_id: int | None = None


class Condition(NamedTuple):
    since: datetime
    # The newest evidence. A closed incident opens again only on evidence newer than its closing.
    latest_at: datetime
    cause: str = ""
    detail: str = ""
    # Every rejected delivery has been recovered, but BoldSign has not had a 200 yet.
    fixed: bool = False
    # Last verified delivery (or reconciliation success) when the condition was last seen, to detect a newer one.
    verified_at: datetime | None = None


class EscalationStage(NamedTuple):
    after: timedelta
    severity: Severity = Severity.CRITICAL
    despite_acknowledgement: bool = False


_DAILY = tuple(EscalationStage(20 * HOUR + days * DAY) for days in range(1, 7))
_STAGES = (
    EscalationStage(WARNING_AFTER, Severity.WARNING),
    EscalationStage(20 * MINUTE, despite_acknowledgement=True),
    EscalationStage(2 * HOUR),
    EscalationStage(10 * HOUR),
    EscalationStage(20 * HOUR, despite_acknowledgement=True),
    *_DAILY,
    EscalationStage(LAST_CALL, despite_acknowledgement=True),
    EscalationStage(DISABLE, despite_acknowledgement=True),
)
_WHILE_FIXED = tuple(stage for stage in _STAGES if stage.after >= 20 * HOUR)
_ONCE = EscalationStage(timedelta(0), Severity.WARNING)


class Escalation(NamedTuple):
    stage: EscalationStage
    notify: bool


def next_escalation(
    kind: IncidentKind, condition: Condition, *, reached: timedelta | None, acknowledged: bool, now: datetime
) -> Escalation | None:
    """The latest stage due and not yet reached, so downtime causes one notification and a clock set back none."""
    if kind is not IncidentKind.DELIVERY_FAILING:
        return Escalation(_ONCE, notify=True) if reached is None else None
    stages = _WHILE_FIXED if condition.fixed else _STAGES
    due = [one for one in stages if (reached is None or one.after > reached) and one.after <= now - condition.since]
    if not due:
        return None
    return Escalation(due[-1], notify=not acknowledged or any(stage.despite_acknowledgement for stage in due))
