"""BoldSign's hourly limit, as its replies' headers report it."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from app.boldsign.facts import Environment

HOUR = timedelta(hours=1)
USUAL_LIMITS = {Environment.LIVE: 2000, Environment.TEST: 50}

_BACK_OFF = timedelta(minutes=15)


class RateLimit(NamedTuple):
    limit: int | None = None
    remaining: int | None = None
    resets_at: datetime | None = None
    # Whether the reply was a 429, and the seconds of its Retry-After.
    is_exceeded: bool = False
    retry_after: float = 0

    def hold_until(self, environment: Environment, now: datetime) -> datetime | None:
        """Pauses calls when BoldSign asks, or to leave the last tenth to the customer's own applications."""
        if self.retry_after:
            return now + timedelta(seconds=self.retry_after)
        is_low = self.remaining is not None and self.remaining < (self.limit or USUAL_LIMITS[environment]) // 10
        if not (is_low or self.is_exceeded):
            return None
        # A reset outside the coming hour means that one of the two clocks is wrong.
        return self.resets_at if self.resets_at and now < self.resets_at <= now + HOUR else now + _BACK_OFF

    @property
    def suggests(self) -> Environment | None:
        """Only a hint: a live account can be down to its last calls."""
        if self.remaining is None:
            return None
        return Environment.LIVE if (self.limit or self.remaining) > USUAL_LIMITS[Environment.TEST] else Environment.TEST


def read_rate_limit(headers: Mapping[str, str]) -> RateLimit:
    """Recorded replies have the first spelling, where the limit is a period ("1h"). The docs have the second."""
    limit, remaining, reset = (
        headers.get(f"X-Rate-Limit-{name}") or headers.get(f"X-RateLimit-{name}", "")
        for name in ("Limit", "Remaining", "Reset")
    )
    return RateLimit(_number(limit), _number(remaining), _time(reset))


def _number(text: str) -> int | None:
    return int(text) if text.isdecimal() and len(text) <= 10 else None


def _time(text: str) -> datetime | None:
    if seconds := _number(text):
        return datetime.fromtimestamp(seconds, UTC)
    with suppress(ValueError):
        moment = datetime.fromisoformat(text)
        return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    return None
