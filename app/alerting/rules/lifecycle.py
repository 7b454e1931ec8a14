"""The life of an incident, as a state machine: what moves it, and what is sent on the way."""

from collections.abc import Collection
from datetime import datetime, timedelta
from enum import Enum, StrEnum, auto
from typing import NamedTuple

from app.alerting.rules.incidents import Condition, Escalation, Severity
from app.boldsign.retries import DAY, DISABLE_AFTER, HOUR, MINUTE


class IncidentState(StrEnum):
    OPEN = "open"
    ACKNOWLEDGED = "acknowledged"
    # Ended, whatever its `Outcome`.
    RESOLVED = "resolved"


class Trigger(StrEnum):
    REMINDER_DUE = "reminder_due"
    URGENT_REMINDER_DUE = "urgent_reminder_due"
    WORSENED = "worsened"
    FIXED = "fixed"
    ACKNOWLEDGED = "acknowledged"
    ENDED = "ended"


class Send(Enum):
    NOTHING = auto()
    ALERT = auto()
    ENDING = auto()


_OPEN, _ACKNOWLEDGED, _RESOLVED = IncidentState

# (state, trigger): (next state, what is sent). None is a condition too young to be an incident.
# A pair that is not listed changes nothing.
TRANSITIONS: dict[tuple[IncidentState | None, Trigger], tuple[IncidentState, Send]] = {
    (None, Trigger.REMINDER_DUE): (_OPEN, Send.ALERT),
    (None, Trigger.URGENT_REMINDER_DUE): (_OPEN, Send.ALERT),
    (_OPEN, Trigger.REMINDER_DUE): (_OPEN, Send.ALERT),
    (_OPEN, Trigger.URGENT_REMINDER_DUE): (_OPEN, Send.ALERT),
    (_OPEN, Trigger.WORSENED): (_OPEN, Send.ALERT),
    (_OPEN, Trigger.FIXED): (_OPEN, Send.NOTHING),
    (_OPEN, Trigger.ACKNOWLEDGED): (_ACKNOWLEDGED, Send.NOTHING),
    (_OPEN, Trigger.ENDED): (_RESOLVED, Send.ENDING),
    (_ACKNOWLEDGED, Trigger.URGENT_REMINDER_DUE): (_ACKNOWLEDGED, Send.ALERT),
    # The acknowledgement was of less than is known now.
    (_ACKNOWLEDGED, Trigger.WORSENED): (_OPEN, Send.ALERT),
    (_ACKNOWLEDGED, Trigger.FIXED): (_ACKNOWLEDGED, Send.NOTHING),
    (_ACKNOWLEDGED, Trigger.ENDED): (_RESOLVED, Send.ENDING),
}


class Stage(NamedTuple):
    """A reminder, due this long after the condition began."""

    after: timedelta
    severity: Severity = Severity.CRITICAL
    urgent: bool = False


_FIRST = Stage(5 * MINUTE, Severity.WARNING)
_LAST = (Stage(DISABLE_AFTER - 6 * HOUR, urgent=True), Stage(DISABLE_AFTER, urgent=True))
_DAILY = (Stage(20 * HOUR, urgent=True), *(Stage(20 * HOUR + days * DAY) for days in range(1, 7)), *_LAST)
_STAGES = {
    Escalation.ONCE: (Stage(timedelta(0), Severity.WARNING),),
    Escalation.UNCONFIRMED: (_FIRST,),
    Escalation.LATE: (_FIRST, Stage(6 * DAY, urgent=True), *_LAST),
    Escalation.COUNTDOWN: (_FIRST, Stage(20 * MINUTE, urgent=True), Stage(2 * HOUR), Stage(10 * HOUR), *_DAILY),
}
# More missed events, found after this long without any, are a second wave.
_BETWEEN_WAVES = 2 * HOUR


class Step(NamedTuple):
    trigger: Trigger | None
    # The latest stage that is due, which sets the severity.
    stage: Stage | None


def next_step(
    before: Condition | None, after: Condition, *, reached: timedelta | None, told: Collection[str], now: datetime
) -> Step:
    """`told` holds the causes that were reported lately. A gap in time brings one reminder, a clock set back none."""
    stages = _DAILY if after.fixed else _STAGES[after.escalation]
    due = [stage for stage in stages if not stage.after or stage.after <= now - after.since]
    new = [stage for stage in due if reached is None or stage.after > reached]
    trigger: Trigger | None
    if before and _is_worse(before, after, told):
        trigger = Trigger.WORSENED
    elif before and after.fixed and not before.fixed:
        return Step(Trigger.FIXED, None)
    elif any(stage.urgent for stage in new):
        trigger = Trigger.URGENT_REMINDER_DUE
    else:
        trigger = Trigger.REMINDER_DUE if new else None
    return Step(trigger, due[-1] if due else None)


def _is_worse(before: Condition, after: Condition, told: Collection[str]) -> bool:
    if after.fixed:
        return False
    is_new_cause = after.cause != before.cause and after.cause not in told
    is_stronger = after.confirmed > before.confirmed or after.escalation.rank > before.escalation.rank
    is_new_wave = before.missing > 0 and (
        after.latest_at - before.latest_at >= _BETWEEN_WAVES or len(str(after.missing)) > len(str(before.missing))
    )
    return before.fixed or is_new_cause or is_stronger or is_new_wave
