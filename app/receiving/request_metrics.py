"""Counts the receiver's answers in memory, and adds them to totals in the database, which every worker shares."""

import threading
from bisect import bisect_left
from collections import Counter, deque
from typing import NamedTuple

from app.core.context import per_app
from app.core.store import counters
from app.core.store.counters import Key
from app.core.store.transactions import reader, write_transaction

# Upper bounds in seconds. The last is BoldSign's timeout.
BUCKETS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10)


class RequestTotals(NamedTuple):
    outcomes: dict[str, int]
    # One for each bucket and one for slower answers. Not cumulative.
    answers: list[int]
    seconds: float


class RequestMetrics:
    def __init__(self) -> None:
        self._answers: deque[tuple[str, float]] = deque()
        self._unwritten: Counter[str] = Counter()
        self._lock = threading.Lock()

    def count(self, outcome: str, seconds: float) -> None:
        self._answers.append((outcome, seconds))

    def flush(self) -> None:
        with self._lock:
            answers = [self._answers.popleft() for _ in range(len(self._answers))]
            self._unwritten += Counter(f"outcome.{outcome}" for outcome, _ in answers)
            self._unwritten += Counter(f"bucket.{bisect_left(BUCKETS, seconds)}" for _, seconds in answers)
            self._unwritten += Counter(microseconds=int(1e6 * sum(seconds for _, seconds in answers)))
            if self._unwritten:
                with write_transaction() as session:
                    for name, amount in self._unwritten.items():
                        counters.add(session, Key.REQUEST_METRICS, amount, of=name)
                self._unwritten.clear()


request_metrics = per_app(RequestMetrics)


def totals() -> RequestTotals:
    stored = counters.read_family(reader(), Key.REQUEST_METRICS)
    return RequestTotals(
        {name.removeprefix("outcome."): count for name, count in stored.items() if name.startswith("outcome.")},
        [stored.get(f"bucket.{index}", 0) for index in range(len(BUCKETS) + 1)],
        stored.get("microseconds", 0) / 1e6,
    )
