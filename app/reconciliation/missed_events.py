"""Maintains missed events: adds those that a fetched history reveals, and removes those delivered since."""

from collections.abc import Iterable
from datetime import UTC, datetime
from typing import NamedTuple

from sqlalchemy.orm import Session

from app.boldsign.facts import Environment, Fact, Source
from app.core import restore_pause
from app.core.concurrency import yield_to_loop
from app.core.rules.paging import Page
from app.core.store import counters
from app.core.store.counters import Key
from app.core.store.transactions import reader, write_transaction
from app.documents.rules.record import build_record
from app.documents.store.documents import titles_of
from app.documents.store.webhook_scopes import save_scopes, scopes_of
from app.events.rules.subjects import scope_of
from app.events.store.events import StreamRow, all_streams, last_delivery_id, unfolded_documents
from app.events.store.facts import facts_of_documents
from app.events.store.tombstones import tombstones_of
from app.events.store.webhooks import all_webhooks, webhook_names
from app.reconciliation.rules.missed_events import GRACE, InferredSubscription, missed_by
from app.reconciliation.store import missed_events
from app.reconciliation.store.missed_events import MissedEvent
from app.reconciliation.store.sync_state import due_for_review, sync_states


class MissedLine(NamedTuple):
    event: MissedEvent
    title: str
    webhook: str


def review() -> None:
    now = datetime.now(UTC)
    seen, latest = counters.read(reader(), Key.MISSED_REVIEWED_UP_TO), last_delivery_id(reader())
    if latest > seen and missed_events.latest_missed(reader(), limit=1).items:
        with write_transaction() as session:
            for sync in sync_states(session, missed_events.redelivered_documents(session, seen, latest)).values():
                sync.judge_at = now
            counters.write(session, Key.MISSED_REVIEWED_UP_TO, latest)
    while due := due_for_review(reader(), now, limit=50):
        with write_transaction() as session:
            # An event that is stored but not yet folded would look missed.
            if not (ready := set(due) - unfolded_documents(session)):
                return
            if not missed_events.latest_missed(session, limit=1).items:
                counters.write(session, Key.MISSED_REVIEWED_UP_TO, latest)
            _find_missed(session, ready, now)
        yield_to_loop()


def listing(*, cursor: str | None, limit: int) -> tuple[Page[MissedLine], int]:
    """A page of missed events, and their total count."""
    page = missed_events.latest_missed(reader(), cursor=cursor, limit=limit)
    titles, names = titles_of(reader(), {row.document_id for row in page.items}), webhook_names(reader())
    lines = page.map(lambda row: MissedLine(row, titles.get(row.document_id, ""), names[row.webhook_id]))
    return lines, missed_events.count_missed(reader())


def drop_type(session: Session, webhook_id: int, environment: Environment, event_type: str) -> int:
    """Stops expecting this type of the webhook until it delivers one again. Returns how many misses that removes."""
    counters.write_time(session, Key.TYPE_DROPPED_AT, datetime.now(UTC), of=f"{webhook_id}.{environment}.{event_type}")
    return missed_events.delete_of_type(session, webhook_id, environment, event_type)


def _is_dropped(session: Session, stream: StreamRow) -> bool:
    at = counters.read_time(session, Key.TYPE_DROPPED_AT, of=f"{stream.webhook_id}.{stream.environment}.{stream.type}")
    return bool(at and stream.last_at and at >= stream.last_at)


def _find_missed(session: Session, document_ids: set[str], now: datetime) -> None:
    delivered, facts = missed_events.delivered_events(session, document_ids), facts_of_documents(session, document_ids)
    _learn_scopes(session, delivered, facts)
    subscriptions = _subscriptions(session)
    old = {
        (row.document_id, row.webhook_id, row.type, row.at): row
        for row in missed_events.missed_of(session, document_ids)
    }
    # A restore or a purge loses delivery records, so earlier events cannot be judged missed.
    restored_at, purged = restore_pause.last_restore_at(session), tombstones_of(session, document_ids)
    for document_id, sync in sync_states(session, document_ids).items():
        sync.judge_at = None
        record = build_record(facts[document_id]) if document_id in facts else None
        for (webhook_id, environment), subscription in subscriptions.items():
            if record is None or environment is not record.state.environment:
                continue
            for entry in missed_by(record, subscription, delivered[document_id, webhook_id]):
                at = datetime.fromtimestamp(entry.at, UTC)
                if at <= max(restored_at, purged.get(document_id, restored_at)):
                    continue
                if at + GRACE > now:
                    sync.judge_at = min(at + GRACE, sync.judge_at or at + GRACE)
                elif not old.pop((document_id, webhook_id, entry.type, at), None):
                    where = {"document_id": document_id, "webhook_id": webhook_id, "environment": environment}
                    session.add(MissedEvent(**where, type=entry.type, at=at, found_at=now))
    for row in old.values():
        session.delete(row)


def _learn_scopes(session: Session, delivered: Iterable[tuple[str | None, int]], facts: dict[str, list[Fact]]) -> None:
    """Timelines credit an event's sender only to the first webhook that delivers it, and others may share its id."""
    found = {
        (webhook_id, scope_of(fact))
        for document_id, webhook_id in delivered
        for fact in facts.get(document_id or "", ())
        if fact.source is Source.WEBHOOK and not fact.client_id
    }
    # An app's webhook gets only that app's documents, whoever sends them.
    of_apps = {one for one in dict(found) if any(scope.startswith("app:") for scope in scopes_of(session, one))}
    save_scopes(session, [pair for pair in found if pair[0] not in of_apps])


def _subscriptions(session: Session) -> dict[tuple[int, Environment], InferredSubscription]:
    streams = [stream for stream in all_streams(session) if stream.first_at]
    subscriptions = {}
    for webhook in all_webhooks(session):
        for environment in Environment:
            own = [stream for stream in streams if (stream.webhook_id, stream.environment) == (webhook.id, environment)]
            if own and not webhook.retired_at:
                subscriptions[webhook.id, environment] = InferredSubscription(
                    min(stream.first_at for stream in own),
                    {stream.type: stream.last_at for stream in own if not _is_dropped(session, stream)},
                    scopes_of(session, webhook.id),
                )
    return subscriptions
