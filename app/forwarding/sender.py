"""Sends each destination's queue, oldest first. A failed event is retried later and does not block the others."""

import random
import threading
import time
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from functools import partial

from sqlalchemy.orm import Session

from app.boldsign.signature import Secret
from app.core import clock, outbox, restore_pause
from app.core.concurrency import yield_to_loop
from app.core.context import vault
from app.core.leases import Claim
from app.core.store.outbox import OutboxMessage
from app.core.store.transactions import reader, write_transaction
from app.events.store.compression import decompress
from app.events.store.events import bodies_of, last_delivery_id
from app.forwarding import destinations, queuing
from app.forwarding.clients.destination import Forwarder, SendResult, forwarder
from app.forwarding.rules.destinations import DOWN_AFTER, LONGEST_PROBE_GAP, probe_interval, retry_delay
from app.forwarding.store import queue
from app.forwarding.store.destinations import (
    Attempt,
    Destination,
    all_destinations,
    delete_attempts_before,
    has_destinations,
    latest_attempts,
)
from app.forwarding.store.queue import CARRIER
from app.receiving.endpoint_cache import load_endpoints
from app.redaction import edits
from app.redaction.store.edited_bodies import edited_among

# Results are written a batch at a time, so a crash resends at most this many events.
_LARGEST_BATCH = 64
_BATCH_SECONDS = 1
_ATTEMPTS_KEPT = timedelta(days=30)
_BODY_UNAVAILABLE = "Not sent: its body was edited by an erasure, or dropped by retention."

Bodies = dict[int, tuple[str, bytes]]


def tick() -> list[threading.Thread]:
    """Queues new deliveries, starts a sender for each destination with work due, and returns the threads unjoined."""
    started = []
    # Every worker ticks four times a second, so the usual case of no destinations must be cheap.
    configured = all_destinations(reader()) if has_destinations(reader()) else []
    latest = last_delivery_id(reader()) if configured else 0
    for destination in configured:
        if destination.queued_up_to < latest:
            queuing.queue_new(destination.id)
        if _due(destination, limit=1) and not restore_pause.is_paused():
            lease_seconds = 2 * (destination.timeout_seconds + _BATCH_SECONDS + 1)
            started += outbox.drain_in_thread(
                CARRIER, str(destination.id), partial(_drain, destination.id), job="forwarding", seconds=lease_seconds
            )
    return started


def drop_old_attempts() -> None:
    dropped = 1
    while dropped and has_destinations(reader()) and (now := clock.trusted_now()):
        with write_transaction() as session:
            dropped = delete_attempts_before(session, now - _ATTEMPTS_KEPT, limit=1000)
        yield_to_loop()


def positions() -> dict[int, int]:
    """The id of the latest attempt, for each destination that has something due."""
    due = [] if restore_pause.is_paused() else [one for one in all_destinations(reader()) if _due(one, limit=1)]
    return {one.id: sum(row.id for row in latest_attempts(reader(), one.id, limit=1).items) for one in due}


def _due(destination: Destination, *, limit: int) -> Sequence[OutboxMessage]:
    now = datetime.now(UTC)
    if destination.paused or (destination.not_before and now < destination.not_before):
        return []
    is_down = destination.failures >= DOWN_AFTER
    # If a down destination is reachable, the events it refused may be at fault, so probe with a less-tried one.
    least_tried_first = is_down and not destination.unreachable
    return queue.due(
        reader(), destination.id, now=now, least_tried_first=least_tried_first, limit=1 if is_down else limit
    )


def _drain(destination_id: int, claim: Claim) -> None:
    first = destinations.get(destination_id)
    if not (credentials := destinations.credentials_of(first)):
        with write_transaction() as session:
            row, now = session.get_one(Destination, destination_id), datetime.now(UTC)
            row.failing_since, row.not_before = row.failing_since or now, now + LONGEST_PROBE_GAP
        return
    size = 1
    with forwarder(credentials.url, credentials.headers, first.timeout_seconds) as client:
        while (destination := destinations.get(destination_id)).sealed == first.sealed and (
            messages := _due(destination, limit=size)
        ):
            if not (bodies := _unedited_bodies(messages)):
                continue
            results = _send_batch(client, destination, messages, bodies, credentials.secret, claim)
            size = min(2 * len(results), _LARGEST_BATCH) if results[-1].accepted else 1


def _unedited_bodies(messages: Sequence[OutboxMessage]) -> Bodies | None:
    """Bodies by event id. Messages with an edited or dropped body must not be signed: gives them up, returns None."""
    event_ids = [message.payload["event_id"] for message in messages]
    # Bodies are read first, so that an erasure between the two reads is noticed.
    bodies, edited = bodies_of(reader(), event_ids), edited_among(reader(), event_ids)
    pairs = zip(messages, event_ids, strict=True)
    unsendable = [one.id for one, event_id in pairs if event_id in edited or event_id not in bodies]
    if not unsendable:
        return bodies
    with write_transaction() as session:
        queue.give_up(session, unsendable, _BODY_UNAVAILABLE, now=datetime.now(UTC))
    return None


def _send_batch(
    client: Forwarder,
    destination: Destination,
    messages: Sequence[OutboxMessage],
    bodies: Bodies,
    own_secret: str,
    claim: Claim,
) -> list[SendResult]:
    secrets = {
        one.id: (vault().secret(own_secret),) if own_secret else one.secrets for one in load_endpoints().values()
    }
    # Written first, so that an attempt is on record even if this process dies during it.
    attempts = [
        Attempt(destination_id=destination.id, event_id=one.payload["event_id"], at=datetime.now(UTC))
        for one in messages
    ]
    with write_transaction() as session:
        claim.renew(session)
        session.add_all(attempts)
    results, began = list[SendResult](), time.monotonic()
    for message in messages:
        event_type, packed = bodies[message.payload["event_id"]]
        secret = _secret_for(message, secrets[message.payload["webhook_id"]])
        no_secret = SendResult(None, "Not sent: its webhook has no secret left to sign with.")
        results.append(client.send(decompress(packed), event_type, secret) if secret else no_secret)
        if destination.per_second:
            time.sleep(1 / destination.per_second)
        if not results[-1].accepted or time.monotonic() - began > _BATCH_SECONDS:
            break
    too_old = None if results[-1].accepted else clock.give_up_before(timedelta(days=destination.retry_days))
    with write_transaction() as session:
        claim.renew(session)
        if row := session.get(Destination, destination.id):
            _record(session, row, messages, attempts, results)
            edits.redact_attempts(session, attempts[: len(results)])
            if too_old:
                _give_up(session, row, messages[len(results) - 1], queued_before=too_old)
    return results


def _secret_for(message: OutboxMessage, secrets: Sequence[Secret]) -> Secret | None:
    """The secret that verified the event or, once that is retired, the first of `secrets` (the newest)."""
    return max(secrets, key=lambda secret: secret.fingerprint == message.payload["fingerprint"], default=None)


def _record(
    session: Session,
    destination: Destination,
    messages: Sequence[OutboxMessage],
    attempts: list[Attempt],
    results: list[SendResult],
) -> None:
    now = datetime.now(UTC)
    session.add_all([*attempts, *messages])
    for unsent in attempts[len(results) :]:
        session.delete(unsent)
    for message, attempt, result in zip(messages, attempts, results, strict=False):
        attempt.status, attempt.duration_ms, attempt.reply = result.status, result.duration_ms, result.reply
        message.attempts += 1
        if result.accepted:
            message.finished_at, message.problem = now, ""
            if destination.failures >= DOWN_AFTER:
                queue.retry_now(session, destination.id)
            destination.failures, destination.failing_since, destination.not_before = 0, None, None
        else:
            _record_failure(destination, message, result, now)


def _record_failure(destination: Destination, message: OutboxMessage, result: SendResult, now: datetime) -> None:
    asked = timedelta(seconds=result.retry_after)
    message.problem = f"It answered {result.status}." if result.status else result.reply
    message.next_attempt_at = now + retry_delay(message.attempts, jitter=random.random(), asked=asked)
    destination.failing_since, destination.unreachable = destination.failing_since or now, result.unreachable
    # Retries of one refused event do not count towards marking the destination down.
    if message.attempts == 1 or result.unreachable or destination.failures >= DOWN_AFTER:
        destination.failures = max(destination.failures + 1, DOWN_AFTER if result.unreachable else 0)
    if destination.failures >= DOWN_AFTER:
        destination.not_before = now + max(probe_interval(destination.failures), asked)
        if result.unreachable:
            # The next probe takes the same event, so that the order holds when the destination is back.
            message.next_attempt_at = None
    elif result.status == 429 or asked:
        destination.not_before = now + asked


def _give_up(session: Session, destination: Destination, failed: OutboxMessage, *, queued_before: datetime) -> None:
    session.flush()
    # If the destination is down, its whole expired backlog fails. Otherwise only the event just tried does.
    if destination.failures >= DOWN_AFTER:
        queue.give_up_backlog(session, destination.id, failed.problem, before=queued_before, now=datetime.now(UTC))
    elif failed.created_at < queued_before:
        queue.give_up(session, [failed.id], failed.problem, now=datetime.now(UTC))
