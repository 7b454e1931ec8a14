"""Gathers the evidence from which each webhook's health is judged."""

from datetime import datetime
from typing import NamedTuple

from app.rules.facts import Environment
from app.rules.health import Failure, Health, webhook_health
from app.rules.rejections import Evidence
from app.store.base import reader
from app.store.events import last_verified
from app.store.lapses import lapses_since
from app.store.rejections import possible_failures
from app.store.webhooks import Webhook, all_webhooks

# The oldest failures set the clock, so more would change nothing.
_ENOUGH_FAILURES = 200


class WebhookHealth(NamedTuple):
    webhook: Webhook
    live: Health
    test: Health


def of_webhooks(*, now: datetime) -> list[WebhookHealth]:
    verified = last_verified(reader())

    def health(webhook: Webhook, environment: Environment) -> Health:
        last_at = verified.get((webhook.id, environment))
        failures = [] if webhook.retired_at else _failures(webhook.id, environment, last_at)
        return webhook_health(last_at, failures, now=now)

    return [
        WebhookHealth(webhook, health(webhook, Environment.LIVE), health(webhook, Environment.TEST))
        for webhook in all_webhooks(reader())
    ]


def _failures(webhook_id: int, environment: Environment, since: datetime | None) -> list[Failure]:
    refused = possible_failures(reader(), webhook_id, environment, since=since, limit=_ENOUGH_FAILURES)
    failures = [
        Failure(
            row.first_at,
            row.last_at,
            row.cause,
            confirmed=row.evidence is Evidence.CONFIRMED,
            paired_at=row.paired_at,
            persistent=persistent,
            recovered=row.recovered_at is not None,
            detail=row.cause_detail,
        )
        for row, persistent in refused
    ]
    lapses = lapses_since(reader(), webhook_id, environment, since)
    return failures + [Failure(lapse.first_at, lapse.last_at, lapse.cause) for lapse in lapses]
