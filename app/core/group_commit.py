"""Group commit: concurrent requests share one transaction and one fsync, and are answered only after the commit."""

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from sqlalchemy.orm import Session

from app.core.concurrency import Signal, new_event, until_idle
from app.core.context import this_app
from app.core.store.transactions import Lane, write_transaction
from app.errors import StorageError

log = logging.getLogger(__name__)

T = TypeVar("T")

_IDLE_SECONDS = 5


@dataclass
class _Batch(Generic[T]):
    items: list[T] = field(default_factory=list)
    deadline: float = 0.0
    done: Signal = field(default_factory=new_event)
    error: str | None = "The database did not finish the write in time."


class GroupCommit(Generic[T]):
    def __init__(self, lane: Lane, write: Callable[[Session, list[T]], None]) -> None:
        self._app = this_app()
        self._lane = lane
        self._write = write
        self._waiting = _Batch[T]()
        self._lock = threading.Lock()
        self._has_work = new_event()
        self._has_writer = False

    def submit(self, item: T, *, deadline: float) -> None:
        """Returns once the item is on disk. Raises StorageError if it is not by the (monotonic) deadline."""
        with self._lock:
            batch = self._waiting
            batch.items.append(item)
            batch.deadline = max(batch.deadline, deadline)
            if not self._has_writer:
                # A separate thread writes, so that every request can time out at its own deadline.
                threading.Thread(target=self._write_batches, name="group-commit", daemon=True).start()
                self._has_writer = True
            if len(batch.items) == 1:
                self._has_work.set()
        batch.done.wait(deadline - time.monotonic())
        if batch.error:
            raise StorageError(batch.error)

    def _write_batches(self) -> None:
        with self._app.app_context():
            while batch := self._next_batch():
                try:
                    with write_transaction(self._lane, timeout=batch.deadline - time.monotonic()) as session:
                        self._write(session, batch.items)
                    batch.error = None
                except StorageError as error:
                    batch.error = str(error)
                except Exception:
                    log.exception("A batch of %d could not be written", len(batch.items))
                    batch.error = "The database refused the write; the log has the details."
                batch.done.set()

    def _next_batch(self) -> _Batch[T] | None:
        self._has_work.wait(_IDLE_SECONDS)
        with self._lock:
            if not self._waiting.items:
                self._has_writer = False
                return None
        # A transaction costs as much as several requests, so let requests that have already arrived join the batch.
        until_idle(at_most=0.005)
        with self._lock:
            self._has_work.clear()
            batch, self._waiting = self._waiting, _Batch[T]()
            return batch
