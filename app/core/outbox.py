"""Drains each queue of the outbox in a thread of its own, so that a slow recipient holds up no other.

Senders mark a message as sent only afterwards, so a crash can repeat a message but never lose one.
"""

import logging
import threading
from collections.abc import Callable

from flask import Flask

from app.core.context import background_context, per_app, this_app
from app.core.leases import Claim, LeaseLostError, claimed
from app.errors import NotFoundError, StorageError

log = logging.getLogger(__name__)
_threads = per_app(dict[tuple[str, str], threading.Thread])


def drain_in_thread(
    carrier: str, queue: str, work: Callable[[Claim], None], *, seconds: float
) -> list[threading.Thread]:
    """Runs `work` under the queue's lease. Returns [the new thread], or [] if this process already runs one."""

    def run(app: Flask) -> None:
        try:
            with background_context(app), claimed(f"outbox {carrier} {queue}", seconds=seconds) as claim:
                if claim:
                    work(claim)
        except (StorageError, LeaseLostError, NotFoundError) as error:
            log.debug("The outbox stopped, and will start again: %s", error)

    running = _threads().get((carrier, queue))
    if running and running.is_alive():
        return []
    thread = _threads()[carrier, queue] = threading.Thread(target=run, args=(this_app(),), name="outbox", daemon=True)
    thread.start()
    return [thread]
