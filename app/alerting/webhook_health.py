"""Gathers the evidence from which each webhook's health is judged."""

from datetime import UTC, datetime
from typing import NamedTuple

from app.alerting.rules.webhook_health import Failure, Health, HealthState, never_arrived, webhook_health
from app.alerting.store import failures
from app.boldsign.facts import Environment
from app.boldsign.retries import RETRIES_OVER
from app.core.store.downtimes import outages
from app.core.store.transactions import reader
from app.events.store.events import last_verified
from app.events.store.webhooks import Webhook, all_webhooks
from app.receiving import secret_status
from app.receiving.rejections import Verified, detail_of
from app.receiving.rules.rejections import Cause, Evidence
from app.receiving.store.rejections import Rejection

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
    last_at, has_secret = verified.get((webhook.id, environment)), secret_status.has_secret(webhook)
    if webhook.retired_at or not failures.may_be_failing(reader(), webhook.id, environment, last_at):
        return webhook_health(last_at, [], has_secret=has_secret, now=now)
    rejected = failures.possible_failures(reader(), webhook.id, environment, since=last_at, limit=_MAX_FAILURES)
    faults = failures.faults_since(reader(), webhook.id, environment, last_at)
    found = _as_failures(webhook.id, rejected, verified) + [Failure(o.first_at, o.last_at, o.cause) for o in faults]
    if misses := failures.misses_since(reader(), webhook.id, environment, last_at):
        first_at = failures.first_miss_since(reader(), webhook.id, environment, last_at and last_at - RETRIES_OVER)
        found.append(never_arrived(misses, first_at=first_at or misses[-1].at, downtimes=outages(reader(), until=now)))
    return webhook_health(last_at, found, has_secret=has_secret, now=now)


def of_unknown_url(environment: Environment, *, since: datetime | None, was_closed: bool, now: datetime) -> Health:
    """Nothing verifies there, so its success is one of its events verifying at a webhook's real URL."""
    rejected = failures.possible_failures(reader(), None, environment, since=since, limit=_MAX_FAILURES)
    if not rejected:
        return webhook_health(None, [], now=now)
    found = _as_failures(None, rejected, {})
    if was_closed:
        # Closing an incident does not stop BoldSign's clock for a path that still fails.
        began = failures.first_at_paths(reader(), environment, {row.path for row, _ in rejected})
        found = [failure._replace(first_at=began or failure.first_at) for failure in found]
    return webhook_health(failures.delivered_later(reader(), [row.id for row, _ in rejected]), found, now=now)


def of_retired(webhook_id: int, environment: Environment, retired_at: datetime, *, now: datetime) -> Health:
    rejected = failures.possible_failures(reader(), webhook_id, environment, since=retired_at, limit=_MAX_FAILURES)
    found = [one for one in _as_failures(webhook_id, rejected, {}) if one.confirmed and one.last_at > retired_at]
    # A retry is counted on the row of its first attempt, whose cause may be from before.
    return webhook_health(None, [one._replace(cause=Cause.UNKNOWN_URL, recovered=False) for one in found], now=now)


def _as_failures(webhook_id: int | None, rejected: list[tuple[Rejection, bool]], verified: Verified) -> list[Failure]:
    event_ids = {row.event_id for row, _ in rejected if row.event_id}
    by_event = failures.attempts_by_event(reader(), webhook_id, event_ids) if event_ids else {}

    def failure(row: Rejection, persistent: bool) -> Failure:
        first_at, attempts = by_event.get(row.event_id, (row.first_at, row.attempts))
        return Failure(
            first_at,
            row.last_at,
            row.cause,
            confirmed=row.evidence is Evidence.CONFIRMED,
            paired_at=row.paired_at,
            attempts=attempts,
            persistent=persistent,
            recovered=row.recovered_at is not None,
            detail=detail_of(row, verified),
            found_at=row.first_at,
        )

    return [failure(*pair) for pair in rejected]
