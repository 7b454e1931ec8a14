"""The hourly budget of BoldSign API calls, counted in the database so that it holds across processes and restarts."""

import math
from datetime import UTC, datetime, timedelta

from app.core.rules.wording import duration
from app.core.store import counters
from app.core.store.base import from_microseconds
from app.core.store.counters import Key
from app.core.store.transactions import reader, write_transaction
from app.errors import SignwatchError
from app.reconciliation.store import runs
from app.reconciliation.store.runs import ApiCall

HOUR = timedelta(hours=1)

_BACK_OFF = timedelta(minutes=15)


class OutOfBudgetError(SignwatchError):
    def __init__(self, reason: str, until: datetime) -> None:
        super().__init__(f"{reason} signwatch can call again in {duration(until - datetime.now(UTC))}.")
        self.until = until


def used() -> int:
    return runs.calls_since(reader(), datetime.now(UTC) - HOUR)[0]


def held_until() -> datetime:
    return from_microseconds(counters.read(reader(), Key.API_HOLD_UNTIL))


def spend(budget: int, *, share: float | None) -> None:
    """Records an upcoming call, or raises if `share` of the budget is spent. None (a connection test) never raises."""
    now = datetime.now(UTC)
    if share and (until := held_until()) > now:
        reason = "BoldSign's rate limit, which your own applications share, is nearly or wholly used."
        raise OutOfBudgetError(reason, until)
    with write_transaction() as session:
        spent, first_at = runs.calls_since(session, now - HOUR)
        if share and first_at and spent >= math.ceil(budget * share):
            reason = f"{spent:,} of this hour's budget of {budget:,} API calls are used."
            raise OutOfBudgetError(reason, first_at + HOUR)
        session.add(ApiCall(at=now))


def apply_rate_limit(remaining: int | None, wait: float, *, limit: int) -> None:
    """Pauses calls when BoldSign asks, or to leave the last tenth of its limit to the customer's own applications."""
    is_low = remaining is not None and remaining < limit // 10
    if wait or is_low:
        until = datetime.now(UTC) + (timedelta(seconds=wait) if wait else _BACK_OFF)
        with write_transaction() as session:
            counters.write_time(session, Key.API_HOLD_UNTIL, until)
