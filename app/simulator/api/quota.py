"""The hourly limit, which all of an account's keys share."""

from app.simulator.api.errors import ApiError
from app.simulator.clock import HOUR, Clock


class Quota:
    """A fixed one-hour window, which starts with the first call after the previous window ended."""

    def __init__(self, clock: Clock, limit: int) -> None:
        self.limit = limit
        self._clock = clock
        self._used = 0
        self._resets_at = 0

    @property
    def remaining(self) -> int:
        return self.limit if self._clock.now >= self._resets_at else max(0, self.limit - self._used)

    def spend(self, calls: int) -> None:
        """Uses up quota. Tests call this to simulate the customer's own application."""
        if self._clock.now >= self._resets_at:
            self._used, self._resets_at = 0, self._clock.now + HOUR
        self._used += calls

    def admit(self) -> None:
        exhausted = not self.remaining
        self.spend(1)
        if exhausted:
            raise ApiError(429, "The hourly limit is used up.", retry_after=self._resets_at - self._clock.now)

    def headers(self) -> dict[str, str]:
        return {
            "X-RateLimit-Limit": str(self.limit),
            "X-RateLimit-Remaining": str(self.remaining),
            "X-RateLimit-Reset": str(self._resets_at),
        }
