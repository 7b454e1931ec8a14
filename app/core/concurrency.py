"""Helpers that keep a gevent worker responsive. All are safe to call without gevent."""

import threading
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import TypeVar

import gevent
import gevent.event
from gevent import monkey

T = TypeVar("T")
Signal = threading.Event | gevent.event.Event


def on_gevent() -> bool:
    return monkey.is_module_patched("threading")


def run_in_threadpool(call: Callable[[], T]) -> T:
    """Runs a call that blocks in C, such as a password hash, while other requests go on."""
    if not on_gevent():
        return call()

    # gevent's pool prints a traceback for any exception raised in it, so the error is returned as a value.
    def outcome() -> tuple[T] | Exception:
        try:
            return (call(),)
        except Exception as error:
            return error

    result: tuple[T] | Exception = gevent.get_hub().threadpool.apply(outcome)
    if isinstance(result, Exception):
        raise result
    return result[0]


def time_limit(seconds: float) -> AbstractContextManager[object]:
    """Raises TimeoutError in a block that is still waiting, even on a peer that trickles bytes."""
    return gevent.Timeout(seconds, TimeoutError("timed out")) if on_gevent() else nullcontext()


def yield_to_loop() -> None:
    """Lets waiting requests run between two steps of long work. A zero sleep would not poll the sockets."""
    time.sleep(0.001)


def until_idle(*, at_most: float) -> None:
    """Lets every request that is ready run first."""
    if on_gevent():
        with gevent.Timeout(at_most, False):
            gevent.idle()


def new_event() -> Signal:
    """An event to wait on. gevent's is several times cheaper than the monkey-patched `threading.Event`."""
    return gevent.event.Event() if on_gevent() else threading.Event()


class SingleFlight:
    """Runs `work` in a thread, never twice at once, so that a caller can stop waiting for work that hangs.

    `time_limit` is not enough for a frozen database, since the rollback that follows it hangs as well.
    """

    def __init__(self, work: Callable[[], None]) -> None:
        self._work = work
        self._lock = threading.Lock()
        self._thread: threading.Thread | None = None
        self._started_at = float("-inf")

    def run(self, *, seconds: float, every: float = 0) -> bool:
        """Returns whether the latest run ended within `seconds`. Runs start at least `every` seconds apart."""
        with self._lock:
            if self._thread is None or not (self._thread.is_alive() or time.monotonic() - self._started_at < every):
                self._thread, self._started_at = threading.Thread(target=self._work, daemon=True), time.monotonic()
                self._thread.start()
            thread, left = self._thread, self._started_at + seconds - time.monotonic()
        thread.join(max(0.0, left))
        return not thread.is_alive()
