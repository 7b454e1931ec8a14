"""Reads incidents and health for the pages and the API."""

from datetime import UTC, datetime
from itertools import islice
from statistics import median_high
from typing import NamedTuple

from app.alerting import affected, chronology, incidents, webhook_health
from app.alerting.affected import Affected, AffectedEvent
from app.alerting.notifier import webhook_name
from app.alerting.rules import messages
from app.alerting.rules.incidents import IncidentKey, Severity
from app.alerting.rules.kinds import IncidentKind
from app.alerting.rules.webhook_health import Health
from app.alerting.store import traffic
from app.alerting.store.failures import attempts_since, faults_since, misses_since
from app.alerting.store.incidents import Incident, last_ended, newest_incidents, open_incidents
from app.boldsign.facts import Environment
from app.core.rules.paging import Page
from app.core.store.transactions import reader
from app.documents.store.documents import titles_of
from app.events.store.events import last_verified
from app.events.store.webhooks import Webhook, all_webhooks, webhook_names
from app.receiving.rules.rejections import FaultCause
from app.receiving.rules.remedies import Explanation
from app.reconciliation import schedule

_DOCUMENTS_SHOWN = 8
_MEASURED_EVENTS = 200


class IncidentLine(NamedTuple):
    incident: Incident
    webhook: str | None
    headline: str
    why: Explanation


class AffectedDocument(NamedTuple):
    id: str | None
    # None for a document that only a rejected request names.
    title: str | None
    events: list[AffectedEvent]


class IncidentDetail(NamedTuple):
    line: IncidentLine
    affected: Affected
    documents: list[AffectedDocument]
    chronology: list[chronology.Entry]
    markdown: str
    is_probably_disabled: bool


class WebhookStats(NamedTuple):
    """Delivery statistics over the period covered by the webhook's latest events."""

    webhook: Webhook
    environment: Environment
    health: Health
    attempts: int
    failed: int
    median_ms: int | None
    slowest_ms: int | None
    # Whether reconciliation has lately looked for this environment's events, and found none missing.
    silence_checked: bool


def current() -> list[IncidentLine]:
    """Open incidents, most urgent first."""
    now = datetime.now(UTC)

    def urgency(one: Incident) -> tuple[bool, ...]:
        is_test = one.environment is Environment.TEST
        return is_test, one.severity is Severity.WARNING, one.kind is not IncidentKind.DELIVERY_FAILING

    found = sorted(open_incidents(reader()).values(), key=urgency)
    names = webhook_names(reader()) if found else {}
    return [_line(incident, names, now) for incident in found]


def not_yet_alerted() -> list[Webhook]:
    """Webhooks that are failing in Live, for too short a time to be an incident."""
    now = datetime.now(UTC)
    known, verified = open_incidents(reader()), last_verified(reader())

    def is_unalerted(webhook: Webhook) -> bool:
        key = IncidentKey(IncidentKind.DELIVERY_FAILING, webhook.id, Environment.LIVE)
        if key in known:
            return False
        state = webhook_health.of_webhook(webhook, Environment.LIVE, verified, now=now)
        if not state.primary_failure or state.primary_failure.recovered:
            return False
        closed_at = last_ended(reader(), by_admin=True).get(key)
        return closed_at is None or any(failure.last_at > closed_at for failure in state.failures)

    return list(filter(is_unalerted, all_webhooks(reader())))


def list_incidents(
    *, environment: Environment | None = None, only_past: bool = False, cursor: str | None, limit: int
) -> Page[IncidentLine]:
    now = datetime.now(UTC)
    names = webhook_names(reader())
    page = newest_incidents(reader(), environment=environment, only_past=only_past, cursor=cursor, limit=limit)
    return page.map(lambda incident: _line(incident, names, now))


def detail(incident_id: int) -> IncidentDetail:
    now = datetime.now(UTC)
    incident = incidents.get(reader(), incident_id)
    line, found = _line(incident, webhook_names(reader()), now), affected.of_incident(reader(), incident, now)
    shown = dict(islice(found.by_document.items(), _DOCUMENTS_SHOWN))
    titles, entries = titles_of(reader(), [key for key in shown if key]), chronology.of_incident(incident)
    cause = f"{line.why.title}. {line.why.meaning}" if incident.disable_at else line.why.meaning
    return IncidentDetail(
        line,
        found,
        [AffectedDocument(key, titles.get(key or ""), events) for key, events in shown.items()],
        entries,
        chronology.as_markdown(line.headline, list(filter(None, (cause, incident.resolution))), entries),
        messages.is_probably_disabled(incident.kind, incident.condition, now),
    )


def webhook_stats() -> list[WebhookStats]:
    """Stats for each active webhook and environment with any traffic. An unused webhook gets a Live row."""
    status, now = schedule.status(), datetime.now(UTC)
    return [
        _stats(one.webhook, environment, state, is_reconciled=status.is_working_in(environment, now))
        for one in webhook_health.of_webhooks()
        for environment, state in one.by_environment().items()
        if not one.webhook.retired_at and (state.is_used or (environment is Environment.LIVE and not one.test.is_used))
    ]


def _stats(webhook: Webhook, environment: Environment, state: Health, *, is_reconciled: bool) -> WebhookStats:
    answers = traffic.latest_response_times(reader(), webhook.id, environment, limit=_MEASURED_EVENTS)
    since = min(at for at, _ in answers) if len(answers) >= _MEASURED_EVENTS else webhook.created_at
    failed = attempts_since(reader(), webhook.id, environment, since)
    faults = faults_since(reader(), webhook.id, environment, since)
    # TOO_SLOW faults were stored, so `answers` already counts them.
    attempts = len(answers) + failed + sum(fault.attempts for fault in faults if fault.cause is FaultCause.NOT_STORED)
    failed += sum(fault.attempts for fault in faults)
    times = [milliseconds for _, milliseconds in answers]
    usual = median_high(times) if times else None
    checked = is_reconciled and not misses_since(reader(), webhook.id, environment, state.last_verified_at)
    return WebhookStats(
        webhook, environment, state, max(attempts, failed), failed, usual, max(times, default=None), checked
    )


def _line(incident: Incident, names: dict[int, str], now: datetime) -> IncidentLine:
    webhook, condition = webhook_name(incident.key, names), incident.condition
    if incident.resolved_at:
        condition = condition._replace(fixed=False)
    headline = messages.headline(incident.key, condition, webhook, now=None if incident.resolved_at else now)
    return IncidentLine(incident, webhook, headline, messages.explanation_for(incident.kind, condition))
