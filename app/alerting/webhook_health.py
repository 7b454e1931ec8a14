"""Gathers the evidence from which each webhook's health is judged."""

from collections.abc import Mapping
from datetime import datetime
from typing import NamedTuple

from flask import g, has_request_context, request

from app.alerting.rules.webhook_health import Failure, Health, Miss, never_arrived, webhook_health
from app.alerting.store.failures import first_attempts, may_be_failing, possible_failures
from app.boldsign.facts import Environment
from app.core.store.base import reader
from app.events.store.events import last_verified
from app.events.store.webhooks import Webhook, all_webhooks
from app.receiving.rules.rejections import Cause, Evidence
from app.receiving.rules.remedies import wrong_secret_pattern
from app.receiving.store.receiver_faults import lapses_since
from app.receiving.store.rejections import Rejection
from app.reconciliation.store.missed_events import missed_since

# The oldest failures set the clock and the newest name the cause, so those between would change nothing.
_ENOUGH_FAILURES = 20

Verified = Mapping[tuple[int, Environment], datetime]


class WebhookHealth(NamedTuple):
    webhook: Webhook
    live: Health
    test: Health

    def by_environment(self) -> dict[Environment, Health]:
        return {Environment.LIVE: self.live, Environment.TEST: self.test}


def of_webhooks(*, now: datetime) -> list[WebhookHealth]:
    """Worked out once for a page, whose body and banner both ask."""
    if not has_request_context() or request.method != "GET":
        return _of_webhooks(now)
    if "webhook_health" not in g:
        g.webhook_health = _of_webhooks(now)
    return list(g.webhook_health)


def _of_webhooks(now: datetime) -> list[WebhookHealth]:
    verified = last_verified(reader())
    return [
        WebhookHealth(
            webhook,
            of_webhook(webhook, Environment.LIVE, verified, now=now),
            of_webhook(webhook, Environment.TEST, verified, now=now),
        )
        for webhook in all_webhooks(reader())
    ]


def of_webhook(webhook: Webhook, environment: Environment, verified: Verified, *, now: datetime) -> Health:
    last_at = verified.get((webhook.id, environment))
    if webhook.retired_at or not may_be_failing(reader(), webhook.id, environment, last_at):
        return webhook_health(last_at, [], now=now)
    lapses = lapses_since(reader(), webhook.id, environment, last_at)
    failures = [
        *_refused(webhook.id, environment, last_at, verified),
        *(Failure(lapse.first_at, lapse.last_at, lapse.cause) for lapse in lapses),
        *never_arrived(misses(webhook.id, environment, last_at)),
    ]
    return webhook_health(last_at, failures, now=now)


def of_unknown_url(environment: Environment, *, since: datetime | None, now: datetime) -> Health:
    """Nothing ever verifies there, so only `since` leaves old failures behind."""
    return webhook_health(None, _refused(None, environment, since, {}), now=now)


def misses(webhook_id: int, environment: Environment, since: datetime | None) -> list[Miss]:
    rows = missed_since(reader(), webhook_id, environment, since)
    return [Miss(row.document_id, row.type, row.at, row.found_at) for row in rows]


def detail_of(row: Rejection, verified: Verified) -> str:
    if row.cause is not Cause.WRONG_SECRET or row.webhook_id is None or row.evidence is Evidence.NOISE:
        return row.cause_detail
    verified_at = verified.get((row.webhook_id, row.environment))
    return wrong_secret_pattern(
        row.environment,
        others_verify=row.persistent or bool(verified_at and verified_at >= row.first_at),
        verified_at=verified_at,
        test_has_verified=(row.webhook_id, Environment.TEST) in verified,
    )


def _refused(
    webhook_id: int | None, environment: Environment, since: datetime | None, verified: Verified
) -> list[Failure]:
    refused = possible_failures(reader(), webhook_id, environment, since=since, limit=_ENOUGH_FAILURES)
    event_ids = {row.event_id for row, _ in refused if row.event_id}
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
        for row, persistent in refused
    ]
