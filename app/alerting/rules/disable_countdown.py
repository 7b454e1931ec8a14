"""Positions on the auto-disable countdown chart, as percentages of its width."""

from datetime import timedelta
from typing import NamedTuple

from app.boldsign.retries import DAY, DISABLE_AFTER, RETRIES, RETRIES_END, WATCH

# Retries are evenly spaced over this width, because to scale the first four would share one pixel.
_RETRIES_WIDTH = 48.0
_RETRY_LABELS = ("1 min", "15 min", "45 min", "1 h", "8 h", "24 h")
_WATCH_DAYS = WATCH // DAY


class Tick(NamedTuple):
    x: float
    label: str
    passed: bool


class Countdown(NamedTuple):
    retries: list[Tick]
    watch_days: list[Tick]
    now: float


def countdown_after(elapsed: timedelta) -> Countdown:
    def tick(after: timedelta, label: str) -> Tick:
        return Tick(_position(after), label, after <= elapsed)

    return Countdown(
        [tick(after, label) for after, label in zip(RETRIES, _RETRY_LABELS, strict=True)],
        [tick(RETRIES_END + day * DAY, f"day {day}") for day in range(1, _WATCH_DAYS + 1)],
        _position(elapsed),
    )


def _position(elapsed: timedelta) -> float:
    start, left = timedelta(0), 0.0
    stops = [(after, _RETRIES_WIDTH * number / len(RETRIES)) for number, after in enumerate(RETRIES, 1)]
    for end, right in (*stops, (DISABLE_AFTER, 100.0)):
        if elapsed <= end:
            return round(left + (right - left) * max(0.0, (elapsed - start) / (end - start)), 2)
        start, left = end, right
    return 100.0
