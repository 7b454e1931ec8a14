"""One rule for each kind of incident.

Each takes evidence and, where it matters, the condition of the incident that is open (`previous`).
"""

from collections.abc import Sequence
from datetime import datetime, timedelta
from itertools import pairwise
from typing import NamedTuple

from app.alerting.rules.incidents import RESOLVED, SWITCHED_OFF, Condition, Ending, Outcome, Verdict
from app.alerting.rules.webhook_health import MOST_MISSES, QUIET_AFTER, Health, Miss
from app.boldsign.retries import DAY, DISABLE_AFTER, HOUR, MINUTE, WATCH
from app.core.rules.wording import duration, exact, plural
from app.reconciliation.rules.missed_events import STALLED_AFTER

LOOKBACK = 28 * DAY
# BoldSign's watch can begin just after a success, when an older event's last retry fails. This leaves over a day.
LONGEST_SILENCE = WATCH - DAY - HOUR
CERTIFICATE_MARGIN = 14 * DAY
PROBE_FAILURES = 3
FORWARDING_GRACE = 15 * MINUTE
JOB_GRACE = 4 * MINUTE
DISK_MARGIN = 1024**3


class SlotUse(NamedTuple):
    """When a secret verified deliveries in one slot of the signature header."""

    fingerprint: str
    slot: str
    first_at: datetime
    last_at: datetime


class ProbeRecord(NamedTuple):
    worked_at: datetime | None
    failures: int
    problem: str
    certificate_ends_at: datetime | None


def delivery_failing(
    health: Health, previous: Condition | None, *, can_confirm: bool, newest_event_at: datetime | None
) -> Verdict:
    verified_at = health.last_verified_at
    primary = health.primary_failure
    # Unconfirmed requests add nothing to an incident that has had better evidence.
    if primary and (primary.confirmed or not (previous and previous.confirmed)):
        since, escalation = health.countdown(can_confirm=can_confirm)
        return Condition(
            # The log forgets old rejections, and the incident must not.
            min(since, previous.since) if previous and previous.confirmed == primary.confirmed else since,
            max(max(one.last_at, one.found_at or one.last_at) for one in health.failures),
            primary.cause,
            primary.detail,
            fixed=primary.recovered,
            verified_at=verified_at,
            escalation=escalation,
            confirmed=primary.confirmed,
        )
    if previous is None or verified_at is None or verified_at == previous.verified_at:
        return None
    # Past the deadline, only an event created after both the deadline and the last failure shows that the webhook
    # is enabled: an older one can be resent by hand, and the real disable can come later than the deadline.
    disable_at = previous.since + DISABLE_AFTER
    is_new = newest_event_at is not None and newest_event_at > max(disable_at, previous.latest_at)
    return RESOLVED if verified_at < disable_at or is_new else None


def secret_rolled(uses: Sequence[SlotUse]) -> Verdict:
    """Deliveries verify only in `s1`, the slot of BoldSign's outgoing secret."""
    outgoing = [use for use in uses if use.slot == "s1"]
    if not outgoing:
        return None
    old = max(outgoing, key=lambda use: use.last_at)
    current = [use for use in uses if use.slot == "s0"]
    replaced_at = next((use.last_at for use in current if use.fingerprint == old.fingerprint), None)
    # A secret that was in use beside the old one belongs to another BoldSign webhook on the same URL.
    new = [use.last_at for use in current if replaced_at is None or use.first_at > replaced_at]
    # If several of those were rolled together, each needs its new secret.
    rolled = [use for use in outgoing if use.last_at >= old.first_at]
    if any(at >= old.last_at for at in new) and len(new) >= len(rolled):
        return RESOLVED
    since = max([old.first_at, *(at for at in new if at < old.last_at)])
    return Condition(since, since)


def usual_silence(deliveries: Sequence[datetime], *, first_ever_at: datetime) -> timedelta:
    """How long a webhook may be silent after these deliveries, which are in order, before that is unusual."""
    longest = max((later - earlier for earlier, later in pairwise(deliveries)), default=timedelta(0))
    is_young = not deliveries or deliveries[-1] - first_ever_at < 14 * DAY
    return max(2 * longest, 4 * DAY if is_young else QUIET_AFTER)


def unusually_quiet(
    last_at: datetime | None, previous: Condition | None, *, allowed: timedelta | None, now: datetime
) -> Verdict:
    """`allowed` is None where reconciliation vouches for the silence."""
    if previous:
        return None if previous.verified_at == last_at else RESOLVED
    if last_at is None or allowed is None or now - last_at < min(allowed, LONGEST_SILENCE):
        return None
    why = (
        f"More than {duration(allowed)} of silence is unusual for it."
        if allowed < LONGEST_SILENCE
        else f"If deliveries are failing, BoldSign can disable it from {exact(last_at + WATCH)}."
    )
    return Condition(last_at, last_at, detail=f"Nothing has arrived since {exact(last_at)}. {why}", verified_at=last_at)


def never_delivered(clicked_at: datetime | None, *, has_activity: bool, is_blind: bool, now: datetime) -> Verdict:
    """`clicked_at` is a Verify click that no delivery has followed. `has_activity`: the API shows some since then."""
    if clicked_at is None or not (has_activity or (is_blind and now - clicked_at >= LONGEST_SILENCE)):
        return None
    why = "BoldSign's API shows activity since then." if has_activity else "signwatch cannot tell that from an outage."
    detail = f"A Verify request came on {exact(clicked_at)}, and no event has arrived. {why}"
    return Condition(clicked_at, clicked_at, detail=detail)


def missed_events(
    misses: Sequence[Miss],
    previous: Condition | None,
    *,
    ended_at: datetime | None,
    verified_at: datetime | None,
    clean_since: datetime | None,
) -> Verdict:
    """Misses that were found by `ended_at` belong to an earlier incident.

    `clean_since` is when the last miss of any incident was found, or None while reconciliation is not working.
    """
    misses = [miss for miss in misses if ended_at is None or miss.found_at > ended_at]
    if not misses:
        # Retention can empty the list too, so it takes a delivery as well.
        return RESOLVED if previous and verified_at and verified_at > previous.latest_at else None
    since, found_at = min(miss.at for miss in misses), max(miss.found_at for miss in misses)
    if clean_since and verified_at and verified_at >= clean_since + DAY:
        left = plural(len(misses), "event has", "events have")
        return Ending(Outcome.RESOLVED, f"Deliveries have gone on for a day with no more missed. {left} not arrived.")
    count = f"{'at least ' * (len(misses) >= MOST_MISSES)}{plural(len(misses), 'event')}"
    detail = f"BoldSign's API shows {count} that this webhook should have had and did not."
    return Condition(min(since, previous.since) if previous else since, found_at, detail=detail, missing=len(misses))


def unreachable(probe: ProbeRecord | None, previous: Condition | None, *, now: datetime) -> Verdict:
    """A URL that has never worked may only be out of this host's reach, so it opens no incident."""
    if probe is None or probe.worked_at is None:
        return None
    if probe.failures < PROBE_FAILURES:
        # After a change of URL, the record may be an old one.
        return RESOLVED if previous and probe.worked_at >= previous.since and not probe.failures else None
    since = previous.since if previous else now
    return Condition(since, since, detail=f"signwatch cannot reach itself at its public URL. {probe.problem}")


def certificate_expiring(probe: ProbeRecord | None, previous: Condition | None, *, now: datetime) -> Verdict:
    if probe is None or probe.worked_at is None:
        return None
    since, ends_at = previous.since if previous else now, probe.certificate_ends_at
    if ends_at and ends_at - now < CERTIFICATE_MARGIN:
        return Condition(since, since, detail=f"It expires on {exact(ends_at)}.")
    return None if probe.worked_at < since else RESOLVED if ends_at else SWITCHED_OFF


def reconciliation_failing(
    previous: Condition | None,
    *,
    key_refused: bool,
    problem: str,
    progress_at: datetime | None,
    success_at: datetime | None,
    now: datetime,
) -> Verdict:
    if previous and not problem and success_at and success_at > previous.latest_at:
        return RESOLVED
    if not (key_refused or (previous and problem) or (progress_at and now - progress_at >= STALLED_AFTER)):
        return None
    detail = problem or f"No run has made progress for {duration(STALLED_AFTER)}."
    since, latest_at = previous[:2] if previous else (now, now)
    return Condition(since, latest_at, "key_refused" if key_refused else "stalled", detail)


def forwarding_failing(name: str, failing_since: datetime | None, *, now: datetime) -> Verdict:
    """Only an accepted event clears `failing_since`."""
    if failing_since is None:
        return RESOLVED
    detail = f"The destination “{name}” has accepted no event for over 15 minutes."
    return Condition(failing_since, now, detail=detail) if now - failing_since >= FORWARDING_GRACE else None


def job_failing(name: str, since: datetime, latest_at: datetime, problem: str) -> Verdict:
    detail = f"The “{name}” job keeps failing. {problem}"
    return Condition(since, latest_at, detail=detail) if latest_at - since >= JOB_GRACE else None


def disk_low(free_bytes: int | None, previous: Condition | None, *, now: datetime) -> Verdict:
    if free_bytes is None:
        return SWITCHED_OFF
    if free_bytes >= DISK_MARGIN:
        return RESOLVED
    return previous or Condition(now, now, detail=f"Only {free_bytes // 1024**2:,} MiB were free for the database.")
