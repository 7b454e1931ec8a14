"""The hourly limit, which all of an account's keys share."""

from datetime import UTC, datetime

from app.simulator.api.errors import ApiError
from app.simulator.clock import HOUR, Clock


class Quota:
    """Starts afresh on each clock hour, as recorded replies show."""

    def __init__(self, clock: Clock, limit: int) -> None:
        self.limit = limit
        # Sends the headers as BoldSign's documentation spells them, instead of as they were recorded.
        self.as_documented = False
        self._clock = clock
        self._used = 0
        self._resets_at = 0

    @property
    def remaining(self) -> int:
        return self.limit if self._clock.now >= self._resets_at else max(0, self.limit - self._used)

    @property
    def _next_hour(self) -> int:
        return (self._clock.now // HOUR + 1) * HOUR

    def spend(self, calls: int) -> None:
        """Uses up quota. Tests call this to simulate the customer's own application."""
        if self._clock.now >= self._resets_at:
            self._used, self._resets_at = 0, self._next_hour
        self._used += calls

    def admit(self) -> None:
        exhausted = not self.remaining
        self.spend(1)
        if exhausted:
            raise ApiError(429, "The hourly limit is used up.", retry_after=self._resets_at - self._clock.now)

    def headers(self) -> dict[str, str]:
        if self.as_documented:
            prefix, limit, reset = "X-RateLimit", str(self.limit), str(self._next_hour)
        else:
            prefix, limit = "X-Rate-Limit", "1h"
            reset = f"{datetime.fromtimestamp(self._next_hour, UTC):%FT%T}.0000000Z"
        return {f"{prefix}-Limit": limit, f"{prefix}-Remaining": str(self.remaining), f"{prefix}-Reset": reset}
