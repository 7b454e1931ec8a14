"""Sends each channel's notifications in order, with back-off."""

import logging
import threading
from datetime import UTC, datetime, timedelta
from functools import partial

from sqlalchemy.orm import Session

from app.alerting import channels
from app.alerting.notifications import CARRIER
from app.alerting.rules.messages import Notification
from app.core import clock, outbox, restore_pause
from app.core.clients import outbound
from app.core.leases import Claim
from app.core.store.outbox import OutboxMessage, by_topic, move_to_back, queue_heads
from app.core.store.transactions import reader, write_transaction
from app.errors import NotFoundError, SignwatchError

log = logging.getLogger(__name__)

_BACK_OFF = tuple(timedelta(seconds=seconds) for seconds in (5, 10, 20, 40, 60, 120, 300))
# How long a failing notification may hold up those behind it.
_MAX_AGE = timedelta(days=3)


def send_due() -> list[threading.Thread]:
    """Starts a sender thread for each channel with a notification due, and returns the threads unjoined."""
    started = []
    for head in [] if restore_pause.is_paused() else queue_heads(reader(), CARRIER, due_at=datetime.now(UTC)):
        started += outbox.drain_in_thread(
            CARRIER, head.queue, partial(_drain, head.queue), job="notifications", seconds=2 * outbound.LONG_TIMEOUT
        )
    return started


def _drain(queue: str, claim: Claim) -> None:
    while due := queue_heads(reader(), CARRIER, queue, due_at=datetime.now(UTC)):
        _attempt(due[0], claim)


def _attempt(message: OutboxMessage, claim: Claim) -> None:
    problem, is_final = "", True
    try:
        channels.get(message.queue).send(Notification(**message.payload["notice"]))
    except SignwatchError as error:
        # No retry can reach a channel that has been removed.
        problem, is_final = str(error), isinstance(error, NotFoundError)
    except Exception as error:
        # The exception's own text could hold the channel's URL.
        problem, is_final = f"Sending failed unexpectedly ({type(error).__name__}).", False
    if problem and problem != message.problem:
        log.warning("Could not send notification %d, about %s. %s", message.id, message.topic, problem)
    too_old = clock.give_up_before(_MAX_AGE) if problem else None
    now = datetime.now(UTC)
    with write_transaction() as session:
        claim.renew(session)
        row = session.get_one(OutboxMessage, message.id)
        row.problem, row.next_attempt_at = problem, now + _BACK_OFF[min(row.attempts, len(_BACK_OFF) - 1)]
        row.attempts += 1
        # Age alone is not enough: a message that waited behind others still gets its own retries.
        is_stale = too_old is not None and row.created_at < too_old and row.attempts > len(_BACK_OFF)
        if is_stale and not is_final and _ends_a_delivered_alert(session, row):
            # Giving it up would leave that alert standing for good, so it only makes way for the others.
            move_to_back(session, row)
        elif is_final or is_stale:
            row.finished_at = now


def _ends_a_delivered_alert(session: Session, message: OutboxMessage) -> bool:
    delivered = (one.queue for one in by_topic(session, message.topic) if one.finished_at and not one.problem)
    return message.payload["notice"]["severity"] is None and message.queue in delivered
