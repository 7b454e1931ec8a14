"""Puts notices into the outbox, and says how each channel is doing."""

import secrets
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import NamedTuple

from sqlalchemy.orm import Session

from app.alerting import channels
from app.alerting.channels import Channel
from app.alerting.clients import notifier
from app.alerting.rules.incidents import Severity
from app.alerting.rules.messages import Notice
from app.core.context import settings, vault
from app.core.store.base import reader
from app.core.store.outbox import Parcel, about, count_waiting, heads, hurry, last_tried
from app.core.store.transactions import write_transaction
from app.errors import InputError

CARRIER = "notification"


class ChannelState(NamedTuple):
    channel: Channel
    # Empty while it works, or has not been tried.
    problem: str
    sent_at: datetime | None


def incident_key(name: str | int) -> str:
    """Two installations may page the same service."""
    return f"signwatch-{vault().derive('incident keys')[:4].hex()}-{name}"


def link_to(path: str) -> str:
    url = settings().signwatch_public_url
    return url + path if url else f"See {path} in signwatch."


def enqueue(
    session: Session, recipients: Iterable[Channel], incident_id: int, notice: Notice, *, now: datetime
) -> None:
    """In the caller's transaction, so that an incident never changes without its messages being owed."""
    session.add_all(_parcel(channel, f"incident {incident_id}", notice, now) for channel in recipients)


def of_incident(session: Session, incident_id: int) -> list[Parcel]:
    return list(about(session, f"incident {incident_id}"))


def backlog() -> int:
    return count_waiting(reader(), CARRIER)


def send_test(key: str) -> Channel:
    """At once and not through the queue, so that the admin sees the answer. Raises SendError."""
    now = datetime.now(UTC)
    channel = channels.get(key)
    if channel.mistake:
        raise InputError(channel.mistake)
    body = f"This channel will get signwatch's alerts. Nothing is wrong.\n{link_to('/alerts')}"
    notice = Notice("Test from signwatch", body, Severity.WARNING, incident_key(f"test-{secrets.token_hex(4)}"))
    channel.send(notice)
    if notifier.resolves_pages(channel.url):
        channel.send(notice._replace(severity=None))
    with write_transaction() as session:
        hurry(session, CARRIER, key)
        record = _parcel(channel, "test", notice, now)
        record.attempts, record.finished_at = 1, now
        session.add(record)
    return channel


def states() -> list[ChannelState]:
    known = channels.list_channels()
    if not known:
        return []
    tried = last_tried(reader(), CARRIER)
    # A test that worked is newer than a message that is still stuck, but must not hide it.
    tried |= {head.queue: head for head in heads(reader(), CARRIER) if head.problem}

    def state(channel: Channel) -> ChannelState:
        last = tried.get(channel.key)
        problem = channel.mistake or (last.problem if last else "")
        return ChannelState(channel, problem, last.finished_at if last and not problem else None)

    return list(map(state, known))


def _parcel(channel: Channel, topic: str, notice: Notice, now: datetime) -> Parcel:
    payload = {"notice": notice._asdict(), "channel": channel.name}
    return Parcel(carrier=CARRIER, queue=channel.key, topic=topic, payload=payload, created_at=now)
