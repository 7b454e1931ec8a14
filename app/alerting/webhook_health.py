"""Gathers the evidence from which each webhook's health is judged."""

from datetime import UTC, datetime
from typing import NamedTuple

from app.alerting.rules.webhook_health import Failure, Health, HealthState, never_arrived, webhook_health
from app.alerting.store.failures import faults_since, first_attempts, may_be_failing, misses_since, possible_failures
from app.boldsign.facts import Environment
from app.core.store.transactions import reader
from app.events.store.events import last_verified
from app.events.store.webhooks import Webhook, all_webhooks
from app.receiving.rejections import Verified, detail_of
from app.receiving.rules.rejections import Evidence

# Rows read from each end: the oldest failures give the start time and the newest give the cause.
_MAX_FAILURES = 20


class WebhookHealth(NamedTuple):
    webhook: Webhook
    live: Health
    test: Health

    def by_environment(self) -> dict[Environment, Health]:
        return {Environment.LIVE: self.live, Environment.TEST: self.test}


def of_webhooks() -> list[WebhookHealth]:
    now = datetime.now(UTC)
    verified = last_verified(reader())
    return [
        WebhookHealth(
            webhook,
            of_webhook(webhook, Environment.LIVE, verified, now=now),
            of_webhook(webhook, Environment.TEST, verified, now=now),
        )
        for webhook in all_webhooks(reader())
    ]


def is_failing(environment: Environment) -> bool:
    return any(one.by_environment()[environment].state is HealthState.FAILING for one in of_webhooks())


def of_webhook(webhook: Webhook, environment: Environment, verified: Verified, *, now: datetime) -> Health:
    last_at = verified.get((webhook.id, environment))
    if webhook.retired_at or not may_be_failing(reader(), webhook.id, environment, last_at):
        return webhook_health(last_at, [], now=now)
    faults = faults_since(reader(), webhook.id, environment, last_at)
    failures = [
        *_rejection_failures(webhook.id, environment, last_at, verified),
        *(Failure(fault.first_at, fault.last_at, fault.cause) for fault in faults),
        *never_arrived(misses_since(reader(), webhook.id, environment, last_at)),
    ]
    return webhook_health(last_at, failures, now=now)


def of_unknown_url(environment: Environment, *, since: datetime | None, now: datetime) -> Health:
    """Health of requests to unknown URLs. None ever verifies, so only `since` excludes old failures."""
    return webhook_health(None, _rejection_failures(None, environment, since, {}), now=now)


def _rejection_failures(
    webhook_id: int | None, environment: Environment, since: datetime | None, verified: Verified
) -> list[Failure]:
    rejected = possible_failures(reader(), webhook_id, environment, since=since, limit=_MAX_FAILURES)
    event_ids = {row.event_id for row, _ in rejected if row.event_id}
    began = first_attempts(reader(), webhook_id, event_ids) if event_ids else {}
    return [
        Failure(
            began.get(row.event_id or "", row.first_at),
            row.last_at,
            row.cause,
            confirmed=row.evidence is Evidence.CONFIRMED,
            paired_at=row.paired_at,
            persistent=persistent,
            recovered=row.recovered_at is not None,
            detail=detail_of(row, verified),
        )
        for row, persistent in rejected
    ]
