"""Each destination's queue of outbox messages."""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import NamedTuple

import sqlalchemy as sa
from sqlalchemy.orm import QueryableAttribute, Session

from app.core.store import outbox
from app.core.store.base import BigInteger, Conditions, all_equal, count_where
from app.core.store.outbox import GIVEN_UP, OutboxMessage
from app.events.store.events import Delivery, Event
from app.forwarding.store.destinations import Destination, has_destinations
from app.redaction.store.edited_bodies import is_replayable

CARRIER = "forward"
_TOPIC = "event "
# Null for a notification.
MESSAGE_EVENT_ID = sa.cast(OutboxMessage.payload["event_id"].as_string(), BigInteger)

Deliveries = Sequence[sa.Row[int, int, int, str]]


class Selection(NamedTuple):
    """Narrows the deliveries that a destination takes, for a replay."""

    event_id: int | None = None
    since: datetime | None = None
    until: datetime | None = None


def topic_of(event_id: int) -> str:
    return f"{_TOPIC}{event_id}"


def messages_for(session: Session, event_ids: Collection[int]) -> list[OutboxMessage]:
    """The outbox messages for these events, across all destinations."""
    query = sa.select(OutboxMessage).where(OutboxMessage.topic.in_([topic_of(one) for one in event_ids]))
    return list(session.scalars(query.execution_options(populate_existing=True)))


def is_owed(session: Session, event_id: QueryableAttribute[int]) -> sa.ColumnElement[bool]:
    """SQL condition: the event is waiting in a destination's queue, or has yet to be considered for one."""
    if not has_destinations(session):
        return sa.false()
    considered = sa.select(sa.func.min(Destination.queued_up_to)).scalar_subquery()
    is_unseen = sa.exists().where(Delivery.event_id == event_id, Delivery.id + 0 > considered)
    topic = sa.literal(_TOPIC) + sa.cast(event_id, sa.Text)
    is_queued = sa.exists().where(OutboxMessage.topic == topic, OutboxMessage.finished_at.is_(None))
    return is_unseen.correlate_except(Delivery) | is_queued.correlate_except(OutboxMessage)


def owed_among(session: Session, event_ids: Collection[int]) -> set[int]:
    return set(session.scalars(sa.select(Event.id).where(Event.id.in_(event_ids), is_owed(session, Event.id))))


def deliveries_for(
    session: Session, destination: Destination, after: int, up_to: int, replay: Selection | None = None, *, limit: int
) -> Deliveries:
    """The deliveries with ids in (`after`, `up_to`] that match the destination's filters."""
    query = sa.select(Delivery.id, Delivery.event_id, Delivery.webhook_id, Delivery.secret_fingerprint)
    query = query.where(Delivery.id > after, Delivery.id <= up_to, *_matching(destination, replay))
    return session.execute(query.order_by(Delivery.id).limit(limit)).all()


def enqueue(session: Session, destination_id: int, deliveries: Deliveries, *, again: bool, now: datetime) -> None:
    """Queues each event at most once. With `again`, an existing message is reset and sent again."""
    queue, new = str(destination_id), {}
    known = {
        one.topic: one for one in messages_for(session, {row.event_id for row in deliveries}) if one.queue == queue
    }
    if again and known:
        _update(session, [OutboxMessage.id.in_([one.id for one in known.values()])], **_initial_state(now))
    for _, event_id, webhook_id, fingerprint in deliveries:
        if (topic := topic_of(event_id)) not in known and topic not in new:
            payload = {"event_id": event_id, "webhook_id": webhook_id, "fingerprint": fingerprint}
            new[topic] = {"carrier": CARRIER, "queue": queue, "topic": topic, "payload": payload, **_initial_state(now)}
    if new:
        session.execute(sa.insert(OutboxMessage), list(new.values()))


def count_selected(session: Session, destination: Destination, replay: Selection) -> int:
    query = sa.select(sa.func.count(Delivery.event_id.distinct()))
    return session.scalar(query.where(*_matching(destination, replay))) or 0


def due(
    session: Session, destination_id: int, *, now: datetime, least_tried_first: bool, limit: int
) -> Sequence[OutboxMessage]:
    query = sa.select(OutboxMessage).where(*waiting(destination_id), outbox.is_due(now))
    if least_tried_first:
        query = query.order_by(OutboxMessage.attempts)
    return session.scalars(query.order_by(OutboxMessage.id).limit(limit)).all()


def backlog(session: Session, destination_id: int) -> tuple[int, datetime | None]:
    """The number of waiting messages, and when the first was queued."""
    first = sa.select(OutboxMessage.created_at).where(*waiting(destination_id)).order_by(OutboxMessage.id).limit(1)
    return count_where(session, *waiting(destination_id)), session.scalar(first)


def count_failed(session: Session, destination_id: int, *, only_replayable: bool = False) -> int:
    return count_where(session, *_failed(destination_id, only_replayable))


def requeue_failed(session: Session, destination_id: int, *, now: datetime) -> None:
    _update(session, _failed(destination_id, True), **_initial_state(now))


def retry_now(session: Session, destination_id: int) -> None:
    outbox.retry_now(session, CARRIER, str(destination_id))


def give_up(session: Session, ids: Collection[int], problem: str, *, now: datetime) -> None:
    _update(session, [OutboxMessage.id.in_(ids), OutboxMessage.finished_at.is_(None)], finished_at=now, problem=problem)


def give_up_backlog(session: Session, destination_id: int, problem: str, *, before: datetime, now: datetime) -> None:
    _update(session, [*waiting(destination_id), OutboxMessage.created_at < before], finished_at=now, problem=problem)


def delete_all(session: Session, destination_id: int) -> None:
    session.execute(sa.delete(OutboxMessage).where(*_in_queue(destination_id)))


def waiting(destination_id: int) -> Conditions:
    return [*_in_queue(destination_id), OutboxMessage.finished_at.is_(None)]


def _in_queue(destination_id: int) -> Conditions:
    return [OutboxMessage.carrier == CARRIER, OutboxMessage.queue == str(destination_id)]


def _failed(destination_id: int, only_replayable: bool) -> Conditions:
    # GIVEN_UP is spelled as in the partial index, or SQLite would not use it.
    failed = [*_in_queue(destination_id), sa.and_(sa.text(GIVEN_UP))]
    return [*failed, is_replayable(MESSAGE_EVENT_ID)] if only_replayable else failed


def _matching(destination: Destination, replay: Selection | None) -> Conditions:
    chosen = (
        (Delivery.environment, destination.environments),
        (Delivery.webhook_id, destination.webhook_ids),
        (Delivery.type, destination.types),
    )
    found: Conditions = [column.in_(values) for column, values in chosen if values]
    if replay and replay.since:
        found += [is_replayable(Delivery.event_id), Delivery.received_at >= replay.since]
    if replay and replay.until:
        found.append(Delivery.received_at < replay.until)
    return found + all_equal((Delivery.event_id, replay and replay.event_id))


def _initial_state(now: datetime) -> dict[str, object]:
    return {"created_at": now, "attempts": 0, "next_attempt_at": None, "finished_at": None, "problem": ""}


def _update(session: Session, conditions: Conditions, **values: object) -> None:
    session.connection().execute(sa.update(OutboxMessage).where(*conditions).values(**values))
