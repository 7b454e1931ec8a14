"""When BoldSign retries a failed delivery, and when it disables the webhook."""

from datetime import timedelta
from itertools import accumulate, combinations

MINUTE, HOUR, DAY = timedelta(minutes=1), timedelta(hours=1), timedelta(days=1)

# Counted from the first attempt. BoldSign's documentation also allows them to add up, which ends 10 hours later.
RETRIES = (MINUTE, 15 * MINUTE, 45 * MINUTE, HOUR, 8 * HOUR, 24 * HOUR)
RETRIES_END = RETRIES[-1]
WATCH = 7 * DAY
DISABLE_AFTER = RETRIES_END + WATCH
# No retry comes later than this, under either reading.
RETRIES_OVER = 35 * HOUR
# An attempt this long after the first is the last retry, under either reading.
LAST_RETRY_FROM = 23 * HOUR

# How far from its schedule a retry may come. BoldSign does not say.
_EARLY, _LATE = MINUTE / 4, 2 * MINUTE
# Between any two attempts, since those in between may not have arrived.
_GAPS = {
    later - earlier
    for offsets in (RETRIES, accumulate(RETRIES))
    for earlier, later in combinations((timedelta(0), *offsets), 2)
}


def is_retry_gap(gap: timedelta) -> bool:
    """Whether two attempts at one event are as far apart as BoldSign's."""
    return any(due - _EARLY <= gap <= due + max(_LATE, due / 50) for due in _GAPS)


def most_attempts(within: timedelta) -> int:
    """Twice the schedule's number, which leaves room for repeats, resends and two webhooks on one URL."""
    return 2 * (1 + sum(due - _EARLY <= within for due in RETRIES))
