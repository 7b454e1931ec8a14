"""Gathers the evidence about one webhook, and asks the rules what is wrong with it."""

from collections.abc import Iterator, Mapping
from datetime import datetime, timedelta

from app.alerting import silence, webhook_health
from app.alerting.rules import checks
from app.alerting.rules.incidents import SWITCHED_OFF, Condition, Ending, Escalation, IncidentKey, Outcome, Verdict
from app.alerting.rules.kinds import IncidentKind
from app.alerting.rules.webhook_health import Health, HealthState, Miss
from app.alerting.store import traffic
from app.alerting.store.failures import misses_since
from app.alerting.store.incidents import ended_since, last_ended
from app.boldsign.facts import Environment
from app.boldsign.retries import MINUTE
from app.core.store.downtimes import outages
from app.core.store.transactions import reader
from app.events.store.events import last_verified, secret_uses
from app.events.store.webhooks import Webhook
from app.receiving import webhooks
from app.reconciliation import api_settings, schedule
from app.reconciliation.rules.missed_events import GRACE
from app.reconciliation.schedule import ReconciliationStatus

# The conditions of the incidents that are open.
Previous = Mapping[IncidentKey, Condition]
Verdicts = Iterator[tuple[IncidentKey, Verdict]]


def of_webhook(webhook_id: int, previous: Previous, now: datetime) -> Verdicts:
    webhook = webhooks.get(webhook_id)
    if webhook.retired_at:
        yield from ((key, SWITCHED_OFF) for key in previous if key.webhook_id == webhook_id)
        return
    status, verified = schedule.status(), last_verified(reader())
    for environment in Environment:
        health = webhook_health.of_webhook(webhook, environment, verified, now=now)
        clicked_at = silence.unanswered_click(webhook, verified)
        for key, verdict in _judge(webhook, environment, health, status, clicked_at, previous, now):
            is_all_clear = key in previous and isinstance(verdict, Ending) and verdict.outcome is Outcome.RESOLVED
            yield key, None if is_all_clear and _may_be_failing(health, now) else verdict


def of_unknown_url(previous: Previous, now: datetime) -> Verdicts:
    ended = last_ended(reader())
    for environment in Environment:
        key = IncidentKey(IncidentKind.DELIVERY_FAILING, None, environment)
        health = webhook_health.of_unknown_url(environment, since=ended.get(key), now=now)
        yield key, checks.delivery_failing(health, previous.get(key), can_confirm=True, newest_event_at=None)


def _may_be_failing(health: Health, now: datetime) -> bool:
    """Attempts that were made while signwatch was down have failed unseen."""
    was_down = (ended > (health.last_verified_at or ended) for _, ended in outages(reader(), until=now)[:1])
    return health.state is HealthState.FAILING or any(was_down)


def _judge(
    webhook: Webhook,
    environment: Environment,
    health: Health,
    status: ReconciliationStatus,
    clicked_at: datetime | None,
    previous: Previous,
    now: datetime,
) -> Verdicts:
    def key(kind: IncidentKind) -> IncidentKey:
        return IncidentKey(kind, webhook.id, environment)

    last_at, is_reconciled = health.last_verified_at, status.is_working_in(environment, now)
    failing = previous.get(key(IncidentKind.DELIVERY_FAILING))
    events = traffic.latest_events(reader(), webhook.id, environment, limit=100) if failing else []
    verdict = checks.delivery_failing(
        health,
        failing,
        can_confirm=webhook.sends_secret_header or is_reconciled,
        newest_event_at=max((event.created_at for event in events), default=None),
    )
    yield key(IncidentKind.DELIVERY_FAILING), verdict

    uses = [use for use in secret_uses(reader()) if (use.webhook_id, use.environment) == (webhook.id, environment)]
    slots = [checks.SlotUse(use.fingerprint, use.slot, use.first_at, use.last_at) for use in uses]
    yield key(IncidentKind.SECRET_ROLLED), checks.secret_rolled(slots)

    missed = key(IncidentKind.MISSED_EVENTS)
    if missed in previous and not api_settings.is_configured():
        yield missed, SWITCHED_OFF
    elif status.enabled and last_at:
        misses = _outside_outages(webhook.id, environment, failing, last_at, now)
        ended_at = last_ended(reader()).get(missed) if misses else None
        evidence = {"ended_at": ended_at, "verified_at": last_at}
        yield missed, checks.missed_events(misses, previous.get(missed), **evidence, is_reconciled=is_reconciled)

    # An incident with a countdown has said all that a warning about the silence would.
    is_covered = isinstance(verdict, Condition) and failing and failing.escalation is not Escalation.UNCONFIRMED
    is_live = environment is Environment.LIVE
    quiet = key(IncidentKind.UNUSUALLY_QUIET)
    is_suspect = is_live and not (is_covered or quiet in previous)
    allowed: timedelta | None = silence.allowed(webhook.id, last_at, status, now) if is_suspect and last_at else None
    yield quiet, checks.unusually_quiet(last_at, previous.get(quiet), allowed=allowed, now=now)

    clicked_at = None if is_covered or last_at else clicked_at
    has_activity = bool(clicked_at and is_reconciled and silence.has_activity(environment, clicked_at, now - GRACE))
    is_blind = bool(clicked_at and is_live and not silence.is_vouched_for(webhook.id, clicked_at, status, now))
    verdict = checks.never_delivered(last_at, clicked_at, has_activity=has_activity, is_blind=is_blind, now=now)
    yield key(IncidentKind.NEVER_DELIVERED), verdict


def _outside_outages(
    webhook_id: int, environment: Environment, failing: Condition | None, last_at: datetime, now: datetime
) -> list[Miss]:
    """The missed events that no `delivery_failing` incident accounts for."""

    def began(outage: Condition) -> datetime:
        return max(filter(None, (outage.since - MINUTE, outage.verified_at)))

    until = min(last_at, began(failing)) if failing else last_at
    misses = [one for one in misses_since(reader(), webhook_id, environment, now - checks.LOOKBACK) if one.at <= until]
    key = IncidentKey(IncidentKind.DELIVERY_FAILING, webhook_id, environment)
    for outage in ended_since(reader(), key, misses[-1].at) if misses else ():
        start, end = began(outage.condition), outage.resolved_at or now
        # A short one was over before its misses could be found, so nobody has heard of them.
        misses = [
            m for m in misses if not (start < m.at <= end and (m.found_at <= end or end - start > GRACE + MINUTE))
        ]
    return misses
