"""Seeded randomness: ids, picks, and times that favour working hours (UTC)."""

import random
from collections.abc import Sequence
from typing import TypeVar

from app.simulator.clock import DAY, HOUR

T = TypeVar("T")

_WEEKDAY = [0.01] * 6 + [0.1, 0.4, 0.8, 1, 1, 1, 0.6, 0.9, 1, 1, 0.9, 0.6, 0.3, 0.2, 0.15, 0.1, 0.04, 0.02]
_WEEK = _WEEKDAY * 5 + [share * 0.04 for share in _WEEKDAY] * 2
_FIRST_MONDAY = 4 * DAY

AVERAGE_BUSYNESS = sum(_WEEK) / len(_WEEK)


def busyness(time: int) -> float:
    """How active people are at this hour of the week, from 0 to 1."""
    return _WEEK[(time - _FIRST_MONDAY) // HOUR % len(_WEEK)]


class Dice(random.Random):
    def id(self) -> str:
        digits = self.randbytes(16).hex()
        return f"{digits[:8]}-{digits[8:12]}-4{digits[13:16]}-a{digits[17:20]}-{digits[20:]}"

    def chance(self, share: float) -> bool:
        return self.random() < share

    def between(self, low: int, high: int) -> int:
        # Several times faster than randint, which shows over a million events.
        return low + int(self.random() * (high - low + 1))

    def pick(self, options: Sequence[T]) -> T:
        return options[int(self.random() * len(options))]

    def busy_time(self, start: int, end: int) -> int:
        while True:
            time = self.between(start, end)
            if self.chance(busyness(time)):
                return time

    def pause(self, now: int, typical: int) -> int:
        """A random human delay in seconds, around `typical`, extended so that it tends to end in working hours."""
        pause = 30 + int(self.expovariate(1 / typical))
        while not self.chance(busyness(now + pause)):
            pause += self.between(HOUR, 5 * HOUR)
        return pause
