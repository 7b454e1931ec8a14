"""The events and documents that an incident concerns."""

from datetime import datetime
from typing import NamedTuple

from sqlalchemy.orm import Session

from app.alerting.rules import messages
from app.alerting.rules.kinds import IncidentKind
from app.alerting.rules.webhook_health import MOST_MISSES
from app.alerting.store import failures
from app.alerting.store.incidents import Incident
from app.boldsign.retries import MINUTE
from app.receiving.rules.rejections import Evidence


class AffectedEvent(NamedTuple):
    document_id: str | None
    type: str | None
    at: datetime
    # None for an event that never arrived.
    rejection_id: int | None
    is_stored: bool


class Affected(NamedTuple):
    # The newest first.
    events: list[AffectedEvent]
    has_more: bool = False

    @property
    def missing(self) -> int:
        return sum(not event.is_stored for event in self.events)

    @property
    def by_document(self) -> dict[str | None, list[AffectedEvent]]:
        found: dict[str | None, list[AffectedEvent]] = {}
        for event in self.events:
            found.setdefault(event.document_id, []).append(event)
        return found

    @property
    def missed_types(self) -> list[str]:
        return sorted({event.type for event in self.events if event.type and event.rejection_id is None})

    @property
    def summary(self) -> str:
        """Empty where the events are unknown, or too many to have been counted."""
        return messages.recovery_summary(len(self.events), self.missing) if self.events and not self.has_more else ""


def of_incident(session: Session, incident: Incident, now: datetime) -> Affected:
    webhook_id, environment = incident.webhook_id, incident.environment
    if not environment or incident.kind not in (IncidentKind.DELIVERY_FAILING, IncidentKind.MISSED_EVENTS):
        return Affected([])
    start, end = incident.since, incident.resolved_at or max(now, incident.latest_at)
    events: dict[object, AffectedEvent] = {}
    has_more = False
    if incident.kind is IncidentKind.DELIVERY_FAILING:
        # Unconfirmed requests are no part of an incident that has better evidence.
        grade = Evidence.CONFIRMED if incident.confirmed else Evidence.PLAUSIBLE
        rows, has_more = failures.rejections_between(session, webhook_id, environment, grade, start, end)
        stored = failures.stored_among(session, {row.event_id for row in rows if row.event_id})
        for row_id, event_id, kind, document_id, at in rows:
            events.setdefault(event_id or row_id, AffectedEvent(document_id, kind, at, row_id, event_id in stored))
    rejected = {(event.document_id, event.type) for event in events.values()}
    misses = failures.misses_since(session, webhook_id, environment, start - MINUTE) if webhook_id else []
    for miss in misses:
        if miss.at <= end and (miss.document_id, miss.type) not in rejected:
            events[len(events), miss] = AffectedEvent(miss.document_id, miss.type, miss.at, None, is_stored=False)
    newest_first = sorted(events.values(), key=lambda event: event.at, reverse=True)
    return Affected(newest_first, has_more or len(misses) == MOST_MISSES)
