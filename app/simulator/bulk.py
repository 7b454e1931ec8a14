"""A long stream of webhook bodies for benchmarks."""

import itertools
from collections.abc import Iterator

from app.simulator.account import DEFAULT_START, Account
from app.simulator.clock import MINUTE
from app.simulator.model import Event
from app.simulator.payloads import body_of


def event_stream(*, seed: int = 0, start: int = DEFAULT_START, per_day: float = 2_000) -> Iterator[Event]:
    """Yields events endlessly, in time order. Only the documents still under way are held in memory."""
    account = Account(seed=seed, now=start, remember=False)
    fresh: list[Event] = []
    account.stage.listeners.append(fresh.append)
    account.keep_starting(per_day=per_day)
    while True:
        account.advance(10 * MINUTE)
        yield from fresh
        fresh.clear()


def event_bodies(count: int, *, seed: int = 0, start: int = DEFAULT_START, per_day: float = 2_000) -> Iterator[bytes]:
    """About five bodies a document, with `per_day` new documents in a simulated day."""
    return map(body_of, itertools.islice(event_stream(seed=seed, start=start, per_day=per_day), count))
