"""Simulated time, in Unix seconds. It moves only when the caller moves it."""

import heapq
import itertools
import threading
from collections.abc import Callable, Iterator

MINUTE = 60
HOUR = 60 * MINUTE
DAY = 24 * HOUR

# A story is a generator that performs one step, then yields the seconds to wait before its next step.
Story = Iterator[int]


class Clock:
    def __init__(self, now: int) -> None:
        self.now = now
        self.lock = threading.RLock()
        self._agenda: list[tuple[int, int, Callable[[], object]]] = []
        self._tickets = itertools.count()
        self._present: int | None = None  # Set while `now` is wound back for a replay.

    @property
    def replaying(self) -> bool:
        return self._present is not None

    @property
    def next_time(self) -> int | None:
        """When the next task is due."""
        with self.lock:
            return self._agenda[0][0] if self._agenda else None

    def call_at(self, time: int, task: Callable[[], object]) -> None:
        """The task runs without the lock, so that a slow receiver cannot stall the API."""
        with self.lock:
            heapq.heappush(self._agenda, (time, next(self._tickets), task))

    def after(self, seconds: int, step: Callable[[], object]) -> None:
        """Runs `step` after `seconds`. During a replay, a step that falls in the past runs at once."""

        def story() -> Story:
            yield seconds
            step()

        if self._present is None:
            self.play(story())
        else:
            self._play_to_present(story(), self._present)

    def play(self, story: Story) -> None:
        """Take the story's next step now, and the others as their times come."""
        with self.lock:
            pause = next(story, None)
            if pause is not None:
                self.play_at(self.now + pause, story)

    def play_at(self, time: int, story: Story) -> None:
        self.call_at(time, lambda: self.play(story))

    def replay(self, story: Story, *, since: int) -> None:
        """Play a story that began in the past up to the present, then let it carry on."""
        with self.lock:
            present = self._present = self.now
            self.now = since
            try:
                self._play_to_present(story, present)
            finally:
                self.now, self._present = present, None

    def _play_to_present(self, story: Story, present: int) -> None:
        began = self.now
        for pause in story:
            self.now += pause
            if self.now > present:
                self.play_at(self.now, story)
                break
        self.now = began

    def advance_to(self, time: int) -> None:
        """Run all that is due, in order. A time in the past counts as the present."""
        while task := self._next_due(time):
            task()

    def _next_due(self, limit: int) -> Callable[[], object] | None:
        with self.lock:
            limit = max(limit, self.now)
            if not self._agenda or self._agenda[0][0] > limit:
                self.now = limit
                return None
            time, _, task = heapq.heappop(self._agenda)
            self.now = max(self.now, time)
            return task
