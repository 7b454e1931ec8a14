"""Gathers the evidence about one webhook, and asks the rules what is wrong with it."""

from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import NamedTuple

from app.alerting import affected, silence, webhook_health
from app.alerting.rules import checks
from app.alerting.rules.incidents import (
    RESOLVED,
    SWITCHED_OFF,
    Condition,
    Ending,
    Escalation,
    IncidentKey,
    Outcome,
    Verdict,
)
from app.alerting.rules.kinds import IncidentKind
from app.alerting.rules.webhook_health import Health, HealthState
from app.alerting.store import traffic
from app.alerting.store.failures import misses_since
from app.alerting.store.incidents import last_ended
from app.boldsign.facts import Environment
from app.boldsign.retries import MINUTE
from app.core.store.downtimes import outages
from app.core.store.transactions import reader
from app.events.store.events import last_verified, secret_uses
from app.events.store.webhooks import Webhook, sends_secret_header, unanswered_click
from app.receiving import webhooks
from app.reconciliation import api_settings, schedule
from app.reconciliation.rules.missed_events import GRACE
from app.reconciliation.schedule import ReconciliationStatus

# The conditions of the incidents that are open.
Previous = Mapping[IncidentKey, Condition]
Verdicts = Iterator[tuple[IncidentKey, Verdict]]


class _Evidence(NamedTuple):
    """What every check of one webhook in one environment starts from."""

    webhook: Webhook
    environment: Environment
    health: Health
    status: ReconciliationStatus
    open: Mapping[IncidentKind, Condition]
    now: datetime

    def key(self, kind: IncidentKind) -> IncidentKey:
        return IncidentKey(kind, self.webhook.id, self.environment)

    @property
    def is_reconciled(self) -> bool:
        return self.status.is_working_in(self.environment, self.now)

    @property
    def has_countdown(self) -> bool:
        """An open incident with a countdown says all that a warning about the silence would."""
        failing = self.open.get(IncidentKind.DELIVERY_FAILING)
        return failing is not None and failing.escalation is not Escalation.UNCONFIRMED


def of_webhook(webhook_id: int, previous: Previous, now: datetime) -> Verdicts:
    webhook = webhooks.get(webhook_id)
    if webhook.retired_at:
        yield from _of_retired(webhook_id, webhook.retired_at, previous, now)
        return
    status, verified = schedule.status(), last_verified(reader())
    for environment in Environment:
        health = webhook_health.of_webhook(webhook, environment, verified, now=now)
        own = {key.kind: one for key, one in previous.items() if key[1:3] == (webhook_id, environment)}
        evidence = _Evidence(webhook, environment, health, status, own, now)
        for kind, check in _CHECKS.items():
            verdict = check(evidence, own.get(kind))
            is_all_clear = kind in own and isinstance(verdict, Ending) and verdict.outcome is Outcome.RESOLVED
            yield evidence.key(kind), None if is_all_clear and _may_be_failing(health, now) else verdict


def of_unknown_url(previous: Previous, now: datetime) -> Verdicts:
    ended, closed = last_ended(reader()), last_ended(reader(), by_admin=True)
    for environment in Environment:
        key = IncidentKey(IncidentKind.DELIVERY_FAILING, None, environment)
        was_closed = key in closed and closed[key] == ended[key]
        health = webhook_health.of_unknown_url(environment, since=ended.get(key), was_closed=was_closed, now=now)
        yield key, checks.delivery_failing(health, previous.get(key), can_confirm=True, newest_event_at=None)


def _of_retired(webhook_id: int, retired_at: datetime, previous: Previous, now: datetime) -> Verdicts:
    """Its incidents end. But BoldSign may still be posting to its URL, which is a failure like any other."""
    for key, condition in previous.items():
        if key.webhook_id == webhook_id and (condition.latest_at <= retired_at or not condition.cause):
            yield key, SWITCHED_OFF
    for environment in Environment:
        key = IncidentKey(IncidentKind.DELIVERY_FAILING, webhook_id, environment)
        if (health := webhook_health.of_retired(webhook_id, environment, retired_at, now=now)).failures:
            yield key, checks.delivery_failing(health, previous.get(key), can_confirm=True, newest_event_at=None)


def _may_be_failing(health: Health, now: datetime) -> bool:
    """Attempts that were made while signwatch was down have failed unseen."""
    was_down = (ended > (health.last_verified_at or ended) for _, ended in outages(reader(), until=now)[:1])
    return health.state is HealthState.FAILING or any(was_down)


def _delivery_failing(of: _Evidence, previous: Condition | None) -> Verdict:
    events = traffic.latest_events(reader(), of.webhook.id, of.environment, limit=100) if previous else []
    return checks.delivery_failing(
        of.health,
        previous,
        can_confirm=sends_secret_header(reader(), of.webhook.id) or of.is_reconciled,
        newest_event_at=max((event.created_at for event in events), default=None),
    )


def _secret_rolled(of: _Evidence, previous: Condition | None) -> Verdict:
    uses = [
        use for use in secret_uses(reader()) if (use.webhook_id, use.environment) == (of.webhook.id, of.environment)
    ]
    return checks.secret_rolled([checks.SlotUse(use.fingerprint, use.slot, use.first_at, use.last_at) for use in uses])


def _unusually_quiet(of: _Evidence, previous: Condition | None) -> Verdict:
    last_at, allowed = of.health.last_verified_at, None
    if last_at and of.environment is Environment.LIVE and not (previous or of.has_countdown):
        allowed = silence.allowed(of.webhook.id, last_at, of.status, of.now)
    return checks.unusually_quiet(last_at, previous, allowed=allowed, now=of.now)


def _never_delivered(of: _Evidence, previous: Condition | None) -> Verdict:
    # Until a webhook's very first delivery, nothing shows which environment it is for.
    if of.health.last_verified_at or (previous and silence.first_delivered_after(of.webhook.id, previous.since)):
        return RESOLVED
    # Anyone can send a Verify request to the default URL, so there it takes a secret to show that it is in use.
    is_in_use = of.health.has_secret or not of.webhook.is_default
    if of.has_countdown or not is_in_use or not (clicked_at := unanswered_click(reader(), of.webhook)):
        return None
    is_live = of.environment is Environment.LIVE
    return checks.never_delivered(
        clicked_at,
        has_activity=of.is_reconciled and silence.has_activity(of.environment, clicked_at, of.now - GRACE),
        is_blind=is_live and not silence.is_vouched_for(of.webhook.id, clicked_at, of.status, of.now),
        now=of.now,
    )


def _missed_events(of: _Evidence, previous: Condition | None) -> Verdict:
    if not (of.status.enabled and (last_at := of.health.last_verified_at)):
        return SWITCHED_OFF if previous and not api_settings.is_configured() else None
    key = of.key(IncidentKind.MISSED_EVENTS)
    since = min(of.now - checks.LOOKBACK, previous.since - MINUTE if previous else of.now)
    misses = misses_since(reader(), of.webhook.id, of.environment, since)
    return checks.missed_events(
        affected.outside_outages(reader(), key, [miss for miss in misses if miss.at <= last_at]),
        previous,
        ended_at=last_ended(reader()).get(key) if misses else None,
        verified_at=last_at,
        clean_since=max((miss.found_at for miss in misses), default=None) if of.is_reconciled else None,
    )


_CHECKS = {
    IncidentKind.DELIVERY_FAILING: _delivery_failing,
    IncidentKind.SECRET_ROLLED: _secret_rolled,
    IncidentKind.UNUSUALLY_QUIET: _unusually_quiet,
    IncidentKind.NEVER_DELIVERED: _never_delivered,
    IncidentKind.MISSED_EVENTS: _missed_events,
}
