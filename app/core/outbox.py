"""Sends what is in the outbox: each queue in order, with back-off, and in a thread of its own.

A parcel is marked only after it has gone, so a crash between the two repeats it and never loses it.
"""

import logging
import threading
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any, NamedTuple

from flask import Flask

from app.core import clock
from app.core.context import per_app, this_app, working_in
from app.core.leases import Claim, LeaseLostError, claimed
from app.core.store.base import reader
from app.core.store.outbox import Parcel, heads
from app.core.store.transactions import write_transaction
from app.errors import NotFoundError, SignwatchError, StorageError

log = logging.getLogger(__name__)

_BACK_OFF = tuple(timedelta(seconds=seconds) for seconds in (5, 10, 20, 40, 60, 120, 300))


class Carrier(NamedTuple):
    name: str
    # Takes the queue and the payload. Raises SignwatchError with words that are fit to show.
    send: Callable[[str, dict[str, Any]], None]
    timeout_seconds: float
    # How long a failing parcel may hold up those behind it.
    patience: timedelta


class UndeliverableError(SignwatchError):
    """Trying again cannot help."""


@per_app
def _threads() -> dict[tuple[str, str], threading.Thread]:
    return {}


def dispatch(carrier: Carrier) -> list[threading.Thread]:
    """Starts on every queue that is due, and returns the threads without waiting for them."""
    started = []
    for head in filter(_is_due, heads(reader(), carrier.name)):
        work = partial(_drain, carrier, head.queue)
        started += in_own_thread(carrier.name, head.queue, work, seconds=2 * carrier.timeout_seconds)
    return started


def in_own_thread(carrier: str, queue: str, work: Callable[[Claim], None], *, seconds: float) -> list[threading.Thread]:
    """Does a queue's work under its lease. Returns the new thread, or nothing if this process is at it already."""

    def run(app: Flask) -> None:
        try:
            with working_in(app), claimed(f"outbox {carrier} {queue}", seconds=seconds) as claim:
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


def _is_due(parcel: Parcel) -> bool:
    # A wait longer than any back-off was set before the clock stepped back.
    wait = parcel.next_attempt_at - datetime.now(UTC) if parcel.next_attempt_at else timedelta(0)
    return not timedelta(0) < wait <= _BACK_OFF[-1]


def _drain(carrier: Carrier, queue: str, claim: Claim) -> None:
    while due := list(filter(_is_due, heads(reader(), carrier.name, queue))):
        _attempt(carrier, due[0], claim)


def _attempt(carrier: Carrier, parcel: Parcel, claim: Claim) -> None:
    problem, is_final = "", True
    try:
        carrier.send(parcel.queue, parcel.payload)
    except SignwatchError as error:
        problem, is_final = str(error), isinstance(error, UndeliverableError)
    except Exception as error:
        # Its text could hold the recipient's URL.
        problem, is_final = f"Sending failed unexpectedly ({type(error).__name__}).", False
    if problem and problem != parcel.problem:
        log.warning("Could not send %s %d, about %s. %s", carrier.name, parcel.id, parcel.topic, problem)
    too_old = clock.give_up_before(carrier.patience) if problem else None
    now = datetime.now(UTC)
    with write_transaction() as session:
        claim.renew(session)
        row = session.get_one(Parcel, parcel.id)
        row.problem, row.next_attempt_at = problem, now + _BACK_OFF[min(row.attempts, len(_BACK_OFF) - 1)]
        row.attempts += 1
        # Counting attempts too gives a message that waited behind others its own tries.
        if is_final or (too_old and row.created_at < too_old and row.attempts > len(_BACK_OFF)):
            row.finished_at = now
