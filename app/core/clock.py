"""Detects downtime and steps of the wall clock, and says when the clock can be trusted.

Alerts and retries always follow the wall clock. Code that deletes or gives up by age calls `trusted_now` instead.
"""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from sqlalchemy.orm import Session

from app.core.context import per_app
from app.core.rules.clock import LONGEST_BELIEVED_STEP, SuspectStep, start_of_uptime, suspect_step_at
from app.core.rules.wording import duration, exact
from app.core.store import clock_steps, counters
from app.core.store.counters import Key
from app.core.store.downtimes import Downtime, delete_downtimes_since, outages
from app.core.store.transactions import reader, write_transaction

log = logging.getLogger(__name__)

# Four missed runs of the 15 s incidents job, which calls `observe`. Also the tolerated clock skew between hosts.
SHORTEST_GAP = timedelta(seconds=60)
_STEP_KEYS = (Key.CLOCK_BEFORE_STEP, Key.CLOCK_AFTER_STEP)


@dataclass
class _LastObserved:
    # On the monotonic clock, which a step does not move.
    at: float = float("-inf")


_last_observed = per_app(_LastObserved)


def observe(warn: Callable[[str], None] = log.warning) -> None:
    """Records the time, and deals with any gap since it was last recorded."""
    with write_transaction() as session:
        now = datetime.now(UTC)
        seen_at, earlier = counters.read_time(session, Key.CLOCK_SEEN_AT) or now, _stored_step(session)
        gap, suspect = now - seen_at, suspect_step_at(now, last_seen_at=seen_at, suspect=earlier)
        is_step = time.monotonic() - _last_observed().at < gap.total_seconds() / 2
        counters.write_time(session, Key.CLOCK_SEEN_AT, now)
        if suspect != earlier:
            for name, moment in zip(_STEP_KEYS, suspect or (None, None), strict=True):
                counters.write_time(session, name, moment)
        if gap > SHORTEST_GAP:
            session.add(Downtime(began_at=seen_at, ended_at=now, is_clock_step=is_step and gap < LONGEST_BELIEVED_STEP))
        elif gap < -SHORTEST_GAP:
            clock_steps.follow_step_back(session, -gap, now=now)
            if earlier and now < earlier.after:
                # The suspect forward step was undone, so the downtime recorded for it never happened.
                delete_downtimes_since(session, earlier.after)
        if abs(gap) > SHORTEST_GAP:
            counters.write(session, Key.RECONCILIATION_REQUESTED, 1)
    _last_observed().at = time.monotonic()
    if gap > SHORTEST_GAP:
        warn(f"{'The clock jumped forward by' if is_step else 'signwatch was down for'} {duration(gap)}")
    elif gap < -SHORTEST_GAP:
        warn(f"The clock was set back by {duration(gap)}, or another host's is that far ahead")
    if suspect and suspect != earlier:
        warn(_explain(suspect))


def trusted_now() -> datetime | None:
    """The time, or None for a day after a large forward step. May write, so call it outside a transaction."""
    now, seen_at = datetime.now(UTC), counters.read_time(reader(), Key.CLOCK_SEEN_AT)
    if seen_at is None or abs(now - seen_at) > SHORTEST_GAP:
        observe()
    _last_observed().at = time.monotonic()
    return None if _suspect_step(now) else now


def give_up_before(period: timedelta) -> datetime | None:
    """The cutoff before which queued work has had `period` of uptime. None while the clock is not trusted."""
    now = trusted_now()
    return now and start_of_uptime(period, outages(reader(), until=now), now=now)


def problem() -> str:
    suspect = _suspect_step(datetime.now(UTC))
    return _explain(suspect) if suspect else ""


def _suspect_step(now: datetime) -> SuspectStep | None:
    seen_at = counters.read_time(reader(), Key.CLOCK_SEEN_AT) or now
    return suspect_step_at(now, last_seen_at=seen_at, suspect=_stored_step(reader()))


def _stored_step(session: Session) -> SuspectStep | None:
    before, after = (counters.read_time(session, name) for name in _STEP_KEYS)
    return SuspectStep(before, after) if before and after else None


def _explain(suspect: SuspectStep) -> str:
    return (
        f"The clock reads {duration(suspect.after - suspect.before)} later than when signwatch last ran. "
        f"In case it is wrong, nothing is deleted or given up before {exact(suspect.ends_at)}."
    )
