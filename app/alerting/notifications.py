"""Queues notifications in the outbox, and reports each channel's state."""

import secrets
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from typing import NamedTuple

from sqlalchemy.orm import Session

from app.alerting import channels
from app.alerting.channels import Channel
from app.alerting.clients import apprise_client
from app.alerting.rules.incidents import Severity
from app.alerting.rules.messages import Notification
from app.core.context import settings, vault
from app.core.store.outbox import (
    OutboxMessage,
    by_topic,
    count_waiting,
    delete_behind_head,
    last_tried,
    queue_heads,
    retry_now,
)
from app.core.store.transactions import reader, write_transaction
from app.errors import InputError, SendError

CARRIER = "notification"


class ChannelState(NamedTuple):
    channel: Channel
    # Empty if the channel works or has not been tried.
    problem: str
    sent_at: datetime | None


def dedup_key(name: str | int) -> str:
    """A key that is unique to this installation, because two installations may page the same service."""
    return f"signwatch-{vault().derive('incident keys')[:4].hex()}-{name}"


def link_to(path: str) -> str:
    url = settings().signwatch_public_url
    return url + path if url else f"See {path} in signwatch."


def enqueue(session: Session, to: Iterable[Channel], incident_id: int, notification: Notification) -> None:
    """Runs in the caller's transaction, so that an incident never changes without its notifications being queued."""
    for channel in to:
        if notification.severity:
            # A channel that comes back gets how things stand, rather than days of stale reminders.
            delete_behind_head(session, CARRIER, channel.key, f"incident {incident_id}")
        session.add(_message(channel, f"incident {incident_id}", notification))


def of_incident(session: Session, incident_id: int) -> list[OutboxMessage]:
    return list(by_topic(session, f"incident {incident_id}"))


def backlog() -> int:
    return count_waiting(reader(), CARRIER)


def add_channel(fields: Mapping[str, str]) -> Channel:
    """Saves the channel only once it has taken a test, since its URL cannot be edited afterwards."""
    channel = channels.draft(fields)
    record = _test(channel)
    if record.problem:
        raise SendError(f"Not saved, because the test message failed. {record.problem}")
    with write_transaction() as session:
        channels.add(session, channel)
        session.add(record)
    return channel


def send_test(key: str) -> Channel:
    """Raises SendError, with the reason."""
    channel = channels.get(key)
    if channel.config_error:
        raise InputError(channel.config_error)
    record = _test(channel)
    with write_transaction() as session:
        retry_now(session, CARRIER, key)
        session.add(record)
    if record.problem:
        raise SendError(f"{channel.name} did not take the test message. {record.problem}")
    return channel


def _test(channel: Channel) -> OutboxMessage:
    """Sends a test notification, bypassing the outbox so that the admin sees the result. Returns its record."""
    body = f"This channel will get signwatch's alerts. Nothing is wrong.\n{link_to('/alerts')}"
    notification = Notification(
        "Test from signwatch", body, Severity.WARNING, dedup_key(f"test-{secrets.token_hex(4)}")
    )
    record = _message(channel, "test", notification)
    record.attempts, record.finished_at, record.problem = 1, record.created_at, ""
    try:
        channel.send(notification)
        if apprise_client.resolves_pages(channel.url):
            channel.send(notification._replace(severity=None))
    except SendError as error:
        record.problem = str(error)
    return record


def states() -> list[ChannelState]:
    known = channels.list_channels()
    if not known:
        return []
    tried = last_tried(reader(), CARRIER)
    # A stuck message takes precedence over a newer successful test.
    tried |= {head.queue: head for head in queue_heads(reader(), CARRIER) if head.problem}

    def state(channel: Channel) -> ChannelState:
        last = tried.get(channel.key)
        problem = channel.config_error or (last.problem if last else "")
        return ChannelState(channel, problem, last.finished_at if last and not problem else None)

    return list(map(state, known))


def _message(channel: Channel, topic: str, notification: Notification) -> OutboxMessage:
    payload = {"notice": notification._asdict(), "channel": channel.name}
    return OutboxMessage(carrier=CARRIER, queue=channel.key, topic=topic, payload=payload, created_at=datetime.now(UTC))
