"""The hourly budget of BoldSign API calls, counted in the database so that it holds across processes and restarts."""

import math
from datetime import UTC, datetime

from sqlalchemy.orm import Session

from app.boldsign.facts import Environment
from app.core.rules.wording import duration
from app.core.store import counters
from app.core.store.base import from_microseconds
from app.core.store.counters import Key
from app.core.store.transactions import reader, write_transaction
from app.errors import SignwatchError
from app.reconciliation.rules.rate_limits import HOUR, RateLimit
from app.reconciliation.store import runs
from app.reconciliation.store.runs import ApiCall


class OutOfBudgetError(SignwatchError):
    def __init__(self, reason: str, until: datetime) -> None:
        super().__init__(f"{reason} signwatch can call again in {duration(until - datetime.now(UTC))}.")
        self.until = until


def used() -> int:
    return runs.calls_since(reader(), datetime.now(UTC) - HOUR)[0]


def held_until() -> datetime:
    return from_microseconds(counters.read(reader(), Key.API_HOLD_UNTIL))


def require(budget: int, *, share: float = 1, session: Session | None = None) -> None:
    """Raises if calls are paused, or `share` of the budget is spent."""
    now, session = datetime.now(UTC), session or reader()
    if (until := counters.read_time(session, Key.API_HOLD_UNTIL)) and until > now:
        reason = "BoldSign's rate limit, which your own applications share, is nearly or wholly used."
        raise OutOfBudgetError(reason, until)
    spent, first_at = runs.calls_since(session, now - HOUR)
    if first_at and spent >= math.ceil(budget * share):
        reason = f"{spent:,} of this hour's budget of {budget:,} API calls are used."
        raise OutOfBudgetError(reason, first_at + HOUR)


def spend(budget: int, *, share: float) -> int:
    """Records an upcoming call and returns its id, or raises as `require` does."""
    with write_transaction() as session:
        require(budget, share=share, session=session)
        session.add(call := ApiCall(at=datetime.now(UTC)))
        session.flush()
        return call.id


def refund(call_id: int) -> None:
    with write_transaction() as session:
        runs.delete_calls(session, only=call_id)


def reset() -> None:
    """For a new key, which does not inherit the last one's calls or pause."""
    with write_transaction() as session:
        runs.delete_calls(session)
        counters.write_time(session, Key.API_HOLD_UNTIL, None)


def apply_rate_limit(environment: Environment, rate_limit: RateLimit) -> None:
    if until := rate_limit.hold_until(environment, datetime.now(UTC)):
        with write_transaction() as session:
            counters.write_time(session, Key.API_HOLD_UNTIL, until)
