"""Rules for when the wall clock is trusted for deleting by age, and for measuring a period in uptime."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import NamedTuple

# The hour is slack, so that a step of exactly 14 days is believed.
LONGEST_BELIEVED_STEP = timedelta(days=14, hours=1)
PROBATION = timedelta(days=1)


class SuspectStep(NamedTuple):
    """What the clock read just before and just after a step that is too large to believe."""

    before: datetime
    after: datetime

    @property
    def ends_at(self) -> datetime:
        return self.after + PROBATION


def suspect_step_at(now: datetime, *, last_seen_at: datetime, suspect: SuspectStep | None) -> SuspectStep | None:
    """None while the clock is trusted. `suspect` is the answer that was given at `last_seen_at`."""
    trusted_at = suspect.before if suspect else last_seen_at
    if now - trusted_at <= LONGEST_BELIEVED_STEP:
        return None
    if suspect is None or now < suspect.after or now - last_seen_at > LONGEST_BELIEVED_STEP:
        return SuspectStep(trusted_at, now)
    return suspect if now < suspect.ends_at else None


def start_of_uptime(period: timedelta, downtimes: Iterable[tuple[datetime, datetime]], *, now: datetime) -> datetime:
    """The moment since which signwatch has run for `period`. Downtimes are (began, ended), the latest first."""
    start = now - period
    for began_at, ended_at in downtimes:
        if ended_at <= start:
            break
        start -= ended_at - began_at
    return start
