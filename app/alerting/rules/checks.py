"""One rule for each kind of incident.

A rule takes evidence and the open incident's condition (`previous`), and returns the current condition or None.
"""

from collections.abc import Sequence
from datetime import datetime, timedelta
from itertools import pairwise
from typing import NamedTuple

from app.alerting.rules.incidents import DAY, DISABLE, HOUR, MINUTE, Condition
from app.alerting.rules.webhook_health import QUIET_AFTER, Health, HealthState, Miss
from app.core.rules.wording import duration, exact, plural

LOOKBACK = 28 * DAY
CERTIFICATE_MARGIN = 14 * DAY
PROBE_FAILURES = 3
STALLED_AFTER = 2 * HOUR
FORWARDING_GRACE = 15 * MINUTE
DISK_MARGIN = 1024**3


class SlotUse(NamedTuple):
    """When a secret first verified a delivery in one slot of the signature header."""

    slot: str
    first_at: datetime


class ProbeRecord(NamedTuple):
    worked_at: datetime | None
    failures: int
    problem: str
    certificate_ends_at: datetime | None


def delivery_failing(
    health: Health, previous: Condition | None, *, newest_event_at: datetime | None
) -> Condition | None:
    verified_at = health.last_verified_at
    if health.failing_since:
        primary = health.primary_failure
        return Condition(
            min(health.failing_since, previous.since) if previous else health.failing_since,
            max(failure.last_at for failure in health.failures),
            primary.cause,
            primary.detail,
            fixed=primary.recovered,
            verified_at=verified_at,
        )
    if previous is None or verified_at is None or verified_at == previous.verified_at:
        return previous
    # Past the disable deadline only a new event shows that the webhook is enabled: old ones can be resent by hand.
    # "New" also means after the last failure, because BoldSign may disable later than the deadline.
    disable_at = previous.since + DISABLE
    is_new = newest_event_at is not None and newest_event_at > max(disable_at, previous.latest_at)
    return None if verified_at < disable_at or is_new else previous


def secret_rolled(uses: Sequence[SlotUse]) -> Condition | None:
    rolled_at = max((use.first_at for use in uses if use.slot == "s1"), default=None)
    if rolled_at is None or any(use.slot == "s0" and use.first_at >= rolled_at for use in uses):
        return None
    return Condition(rolled_at, rolled_at)


def usual_silence(deliveries: Sequence[datetime], *, first_ever_at: datetime) -> timedelta:
    """The longest silence that is still normal after these deliveries, which must be sorted."""
    longest = max((later - earlier for earlier, later in pairwise(deliveries)), default=timedelta(0))
    is_young = not deliveries or deliveries[-1] - first_ever_at < 14 * DAY
    return max(2 * longest, 4 * DAY if is_young else QUIET_AFTER)


def unusually_quiet(
    health: Health, previous: Condition | None, *, allowed: timedelta | None, now: datetime
) -> Condition | None:
    """`allowed` is the longest normal silence, or None to skip the check (as while reconciliation works)."""
    last_at = health.last_verified_at
    if previous and previous.verified_at == last_at:
        return previous
    if health.state is not HealthState.QUIET or last_at is None or allowed is None or now - last_at < allowed:
        return None
    detail = f"Nothing has arrived since {exact(last_at)}. More than {duration(allowed)} of silence is unusual for it."
    return Condition(last_at, last_at, detail=detail, verified_at=last_at)


def missed_events(
    misses: Sequence[Miss], previous: Condition | None, *, failing: bool, now: datetime
) -> Condition | None:
    fresh = [miss for miss in misses if now - miss.found_at < DAY]
    if not fresh or (failing and not previous):
        return previous if previous and now - previous.latest_at < DAY else None
    since = min(miss.at for miss in fresh)
    return Condition(
        min(since, previous.since) if previous else since,
        max(miss.found_at for miss in fresh),
        detail=f"BoldSign's API shows {plural(len(fresh), 'event')} that this webhook should have had and did not.",
    )


def unreachable(probe: ProbeRecord | None, previous: Condition | None, *, now: datetime) -> Condition | None:
    if probe is None or probe.worked_at is None:
        return None
    since = previous.since if previous else now
    if probe.failures >= PROBE_FAILURES:
        return Condition(since, since, detail=f"signwatch cannot reach itself at its public URL. {probe.problem}")
    if probe.certificate_ends_at and probe.certificate_ends_at - now < CERTIFICATE_MARGIN:
        return Condition(since, since, "certificate", f"It expires on {exact(probe.certificate_ends_at)}.")
    return previous if probe.failures else None


def reconciliation_failing(
    previous: Condition | None,
    *,
    key_refused: bool,
    problem: str,
    progress_at: datetime | None,
    success_at: datetime | None,
    now: datetime,
) -> Condition | None:
    if key_refused or (progress_at and now - progress_at >= STALLED_AFTER):
        since = previous.since if previous else now
        detail = problem or f"No run has made progress for {duration(STALLED_AFTER)}."
        return Condition(since, since, detail=detail, verified_at=success_at)
    return previous if previous and previous.verified_at == success_at else None


def forwarding_failing(name: str, failing_since: datetime | None, *, now: datetime) -> Condition | None:
    if failing_since is None or now - failing_since < FORWARDING_GRACE:
        return None
    return Condition(failing_since, now, detail=f"The destination “{name}” has accepted no event for over 15 minutes.")


def disk_low(free_bytes: int | None, previous: Condition | None, *, now: datetime) -> Condition | None:
    if free_bytes is None or free_bytes >= DISK_MARGIN:
        return None
    return previous or Condition(now, now, detail=f"Only {free_bytes // 1024**2:,} MiB were free for the database.")
