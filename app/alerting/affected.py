"""The events and documents that an incident concerns."""

from datetime import UTC, datetime
from typing import NamedTuple

from sqlalchemy.orm import Session

from app.alerting.rules import messages
from app.alerting.rules.incidents import IncidentKey
from app.alerting.rules.kinds import IncidentKind
from app.alerting.rules.webhook_health import MOST_MISSES, Miss
from app.alerting.store import failures
from app.alerting.store.incidents import Incident, open_since
from app.boldsign.retries import MINUTE
from app.receiving.rules.rejections import Evidence


class AffectedEvent(NamedTuple):
    document_id: str | None
    type: str | None
    at: datetime
    # None for an event that never arrived.
    rejection_id: int | None
    is_stored: bool

    @property
    def state(self) -> str:
        return "Stored since" if self.is_stored else "Rejected" if self.rejection_id else "Never arrived"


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
    misses = failures.misses_since(session, webhook_id, environment, start - MINUTE) if webhook_id else []
    events: dict[object, AffectedEvent] = {}
    has_more = len(misses) == MOST_MISSES
    if incident.kind is IncidentKind.MISSED_EVENTS:
        known = [miss for miss in misses if miss.found_at <= incident.latest_at]
        misses = outside_outages(session, incident.key, known)
    else:
        misses = [miss for miss in misses if _began(incident) < miss.at and miss.found_at <= end]
        # Unconfirmed requests are no part of an incident that has better evidence.
        grade = Evidence.CONFIRMED if incident.confirmed else Evidence.PLAUSIBLE
        rows, is_cut = failures.rejections_between(session, webhook_id, environment, grade, start, end)
        has_more, stored = has_more or is_cut, failures.stored_among(session, {row.event_id or "" for row in rows})
        for row_id, event_id, kind, document_id, at in rows:
            events.setdefault(event_id or row_id, AffectedEvent(document_id, kind, at, row_id, event_id in stored))
    rejected = {(event.document_id, event.type) for event in events.values()}
    never_arrived = [
        AffectedEvent(miss.document_id, miss.type, miss.at, None, is_stored=False)
        for miss in misses
        if (miss.document_id, miss.type) not in rejected
    ]
    return Affected(sorted((*events.values(), *never_arrived), key=lambda event: event.at, reverse=True), has_more)


def outside_outages(session: Session, key: IncidentKey, misses: list[Miss]) -> list[Miss]:
    """The misses, newest first, that no `delivery_failing` incident of this webhook accounts for."""
    if not misses:
        return []
    for outage in open_since(session, key._replace(kind=IncidentKind.DELIVERY_FAILING), misses[-1].at):
        start, end = _began(outage), outage.resolved_at or datetime.max.replace(tzinfo=UTC)
        # One that was found after the end is news.
        misses = [miss for miss in misses if not (start < miss.at and miss.found_at <= end)]
    return misses


def _began(outage: Incident) -> datetime:
    return max(filter(None, (outage.since - MINUTE, outage.verified_at)))
