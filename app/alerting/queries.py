"""Reads incidents and health for the pages and the API."""

from collections.abc import Sequence
from datetime import UTC, datetime
from statistics import median_high
from typing import NamedTuple

from app.alerting import incidents, notifications, webhook_health
from app.alerting.rules import messages
from app.alerting.rules.checks import STALLED_AFTER
from app.alerting.rules.incidents import DAY, IncidentKey, IncidentKind, Severity
from app.alerting.rules.webhook_health import Health, HealthState, Miss
from app.alerting.store import traffic
from app.alerting.store.failures import attempts_since, faults_since, misses_since, rejections_between
from app.alerting.store.incidents import Incident, last_ended, newest_incidents, open_incidents
from app.boldsign.facts import Environment
from app.core.rules.paging import Page
from app.core.store.outbox import OutboxMessage
from app.core.store.transactions import reader
from app.events.store.events import last_verified
from app.events.store.webhooks import Webhook, all_webhooks, webhook_names
from app.receiving.rules.rejections import FaultCause
from app.receiving.rules.remedies import Explanation
from app.receiving.store.rejections import Rejection
from app.reconciliation import schedule

_SHOWN = 8
_MEASURED_EVENTS = 200


class IncidentLine(NamedTuple):
    incident: Incident
    webhook: str | None
    headline: str
    why: Explanation


class IncidentDetail(NamedTuple):
    line: IncidentLine
    refused: Sequence[Rejection]
    refused_count: int
    refused_more: bool
    missed: list[Miss]
    missed_count: int
    notified: list[OutboxMessage]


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
        if state.state is not HealthState.FAILING or state.primary_failure.recovered:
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
    _, webhook_id, environment, _ = incident.key
    start, end = incident.since, incident.resolved_at or max(now, incident.latest_at)
    refused: tuple[Sequence[Rejection], int, bool] = ([], 0, False)
    missed = []
    if environment and incident.kind is IncidentKind.DELIVERY_FAILING:
        refused = rejections_between(reader(), webhook_id, environment, start, end, limit=_SHOWN)
    may_have_misses = incident.kind in (IncidentKind.DELIVERY_FAILING, IncidentKind.MISSED_EVENTS)
    if environment and webhook_id and not refused[1] and may_have_misses:
        misses = misses_since(reader(), webhook_id, environment, start - DAY)
        missed = [miss for miss in misses if start <= miss.at <= end]
    notified = notifications.of_incident(reader(), incident.id)
    return IncidentDetail(
        _line(incident, webhook_names(reader()), now), *refused, missed[::-1][:_SHOWN], len(missed), notified[::-1]
    )


def webhook_stats() -> list[WebhookStats]:
    """Stats for each active webhook and environment with any traffic. An unused webhook gets a Live row."""
    status = schedule.status()
    is_current = status.last_success_at and datetime.now(UTC) - status.last_success_at < STALLED_AFTER
    reconciled = status.api.environment if status.api and is_current else None
    return [
        _stats(one.webhook, environment, state, is_reconciled=environment is reconciled)
        for one in webhook_health.of_webhooks()
        for environment, state in one.by_environment().items()
        if not one.webhook.retired_at
        and (
            state.state is not HealthState.UNKNOWN
            or (environment is Environment.LIVE and one.test.state is HealthState.UNKNOWN)
        )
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
    webhook, condition = incidents.webhook_name(incident.key, names), incident.condition
    if incident.resolved_at:
        condition = condition._replace(fixed=False)
    headline = messages.headline(incident.key, condition, webhook, now=None if incident.resolved_at else now)
    return IncidentLine(incident, webhook, headline, messages.explanation_for(incident.kind, condition))
