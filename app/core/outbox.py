"""Drains each queue of the outbox in a thread of its own, so that a slow recipient holds up no other.

Senders mark a message as sent only afterwards, so a crash can repeat a message but never lose one.
"""

import threading
from collections.abc import Callable
from contextlib import suppress

from flask import Flask

from app.core import job_health
from app.core.context import per_app, this_app
from app.core.leases import Claim, claimed
from app.errors import NotFoundError

_threads = per_app(dict[tuple[str, str], threading.Thread])


def drain_in_thread(
    carrier: str, queue: str, work: Callable[[Claim], None], *, job: str, seconds: float
) -> list[threading.Thread]:
    """Runs `work` under the queue's lease. Returns [the new thread], or [] if this process already runs one."""

    def run(app: Flask) -> None:
        # NotFoundError: the recipient was removed meanwhile.
        with (
            app.app_context(),
            job_health.recording(job),
            suppress(NotFoundError),
            claimed(f"outbox {carrier} {queue}", seconds=seconds) as claim,
        ):
            if claim:
                work(claim)

    running = _threads().get((carrier, queue))
    if running and running.is_alive():
        return []
    thread = _threads()[carrier, queue] = threading.Thread(target=run, args=(this_app(),), name="outbox", daemon=True)
    thread.start()
    return [thread]
