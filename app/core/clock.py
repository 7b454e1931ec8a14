"""Notices gaps in time, which are downtime or steps of the wall clock, and says when the clock can be trusted.

Alerts and retries always follow the clock. Whatever deletes or gives up by age asks `trusted_now` instead.
"""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from sqlalchemy.orm import Session

from app.core.context import per_app
from app.core.rules.clock import LONGEST_BELIEVED_STEP, Doubt, doubt_at, start_of_uptime
from app.core.rules.wording import duration, exact
from app.core.store import clock_steps, counters
from app.core.store.base import reader
from app.core.store.counters import Key
from app.core.store.downtimes import Downtime, delete_downtimes_since, outages
from app.core.store.transactions import write_transaction

log = logging.getLogger(__name__)

# Four evaluations in a row have not happened. Hosts' clocks may differ by as much.
SHORTEST_GAP = timedelta(seconds=60)
_DOUBT = (Key.CLOCK_BEFORE_STEP, Key.CLOCK_AFTER_STEP)


@dataclass
class _LastLook:
    # On the monotonic clock, which a step does not move.
    at: float = float("-inf")


@per_app
def _last_look() -> _LastLook:
    return _LastLook()


def observe(warn: Callable[[str], None] = log.warning) -> None:
    """Records the time, and deals with any gap since it was last recorded."""
    with write_transaction() as session:
        now = datetime.now(UTC)
        seen_at, earlier = counters.read_time(session, Key.CLOCK_SEEN_AT) or now, _stored_doubt(session)
        gap, doubt = now - seen_at, doubt_at(now, last_seen_at=seen_at, doubt=earlier)
        is_step = time.monotonic() - _last_look().at < gap.total_seconds() / 2
        counters.write_time(session, Key.CLOCK_SEEN_AT, now)
        if doubt != earlier:
            for name, moment in zip(_DOUBT, doubt or (None, None), strict=True):
                counters.write_time(session, name, moment)
        if gap > SHORTEST_GAP:
            session.add(Downtime(began_at=seen_at, ended_at=now, is_clock_step=is_step and gap < LONGEST_BELIEVED_STEP))
        elif gap < -SHORTEST_GAP:
            clock_steps.follow_step_back(session, -gap, now=now)
            if earlier and now < earlier.after:
                # The doubted gap never happened.
                delete_downtimes_since(session, earlier.after)
        if abs(gap) > SHORTEST_GAP:
            counters.write(session, Key.RECONCILIATION_REQUESTED, 1)
    _last_look().at = time.monotonic()
    if gap > SHORTEST_GAP:
        warn(f"{'The clock jumped forward by' if is_step else 'signwatch was down for'} {duration(gap)}")
    elif gap < -SHORTEST_GAP:
        warn(f"The clock was set back by {duration(gap)}, or another host's is that far ahead")
    if doubt and doubt != earlier:
        warn(_explain(doubt))


def trusted_now() -> datetime | None:
    """None until a large forward step has held for a day. It may write, so call it outside a transaction."""
    now, seen_at = datetime.now(UTC), counters.read_time(reader(), Key.CLOCK_SEEN_AT)
    if seen_at is None or abs(now - seen_at) > SHORTEST_GAP:
        observe()
    _last_look().at = time.monotonic()
    return None if _doubt(now) else now


def give_up_before(period: timedelta) -> datetime | None:
    """What was queued before this moment has been tried for `period`, downtime left out. See `trusted_now`."""
    now = trusted_now()
    return now and start_of_uptime(period, outages(reader(), until=now), now=now)


def problem() -> str:
    doubt = _doubt(datetime.now(UTC))
    return _explain(doubt) if doubt else ""


def _doubt(now: datetime) -> Doubt | None:
    return doubt_at(
        now, last_seen_at=counters.read_time(reader(), Key.CLOCK_SEEN_AT) or now, doubt=_stored_doubt(reader())
    )


def _stored_doubt(session: Session) -> Doubt | None:
    before, after = (counters.read_time(session, name) for name in _DOUBT)
    return Doubt(before, after) if before and after else None


def _explain(doubt: Doubt) -> str:
    return (
        f"The clock reads {duration(doubt.after - doubt.before)} later than when signwatch last ran. "
        f"In case it is wrong, nothing is deleted or given up before {exact(doubt.ends_at)}."
    )
