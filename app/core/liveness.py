"""Whether this process can store events and is running its jobs."""

import secrets
import time
from contextlib import suppress
from dataclasses import dataclass

from app.core.context import per_app
from app.core.store import counters
from app.core.store.counters import Key
from app.core.store.transactions import Lane, write_transaction
from app.errors import StorageError

_JOBS_STALLED_AFTER = 30
# The health check needs no login, so its test write is limited to one per this many seconds.
_PROBE_EVERY = 1


class _RollbackError(Exception):
    pass


@dataclass
class _State:
    jobs_ran_at: float = float("-inf")
    probed_at: float = float("-inf")
    can_write: bool = True


_state = per_app(_State)


def record_jobs_running() -> None:
    _state().jobs_ran_at = time.monotonic()


def is_healthy() -> bool:
    return time.monotonic() - _state().jobs_ran_at < _JOBS_STALLED_AFTER and can_write()


def try_writing() -> None:
    """Raises StorageError if a test write fails. The write is rolled back, so it cannot detect a full disk."""
    with suppress(_RollbackError), write_transaction(Lane.DELIVERIES) as session:
        counters.write(session, Key.WRITE_PROBE, secrets.randbits(31))
        raise _RollbackError


def can_write() -> bool:
    state = _state()
    if time.monotonic() - state.probed_at >= _PROBE_EVERY:
        state.probed_at = time.monotonic()
        try:
            with write_transaction(Lane.DELIVERIES, timeout=3) as session:
                # SQLite skips a write that changes nothing.
                counters.write(session, Key.WRITE_PROBE, secrets.randbits(31))
            state.can_write = True
        except StorageError:
            state.can_write = False
    return state.can_write
