"""Gathers the evidence for every kind of incident, and asks the rules what is wrong."""

from collections.abc import Iterator, Mapping
from datetime import datetime, timedelta

from app.alerting import probe, uptime, webhook_health
from app.alerting.rules import checks
from app.alerting.rules.incidents import MINUTE, Condition, IncidentKey, IncidentKind
from app.alerting.rules.webhook_health import Health, HealthState
from app.alerting.store import traffic
from app.alerting.store.failures import misses_since
from app.alerting.store.incidents import last_ended
from app.boldsign.facts import Environment
from app.core.context import free_disk_bytes, per_app
from app.core.store.transactions import reader
from app.events.store.events import all_streams, secret_uses
from app.forwarding.store.destinations import all_destinations
from app.reconciliation import schedule

# Grace period after downtime, when reconciliation is overdue but about to run.
_DOWNTIME_GRACE = 5 * MINUTE


class CheckRun:
    """One evaluation of every rule. `previous` holds the conditions of the open incidents."""

    def __init__(self, previous: Mapping[IncidentKey, Condition], *, now: datetime) -> None:
        self._previous = previous
        self._now = now
        self._ended = last_ended(reader())
        self._uses = [
            (use.webhook_id, use.environment, checks.SlotUse(use.slot, use.first_at)) for use in secret_uses(reader())
        ]

    def conditions(self) -> dict[IncidentKey, Condition]:
        status = schedule.status()
        found = dict(self._of_signwatch(status))
        is_blind = not status.enabled or found[IncidentKey(IncidentKind.RECONCILIATION_FAILING)] is not None
        for one in webhook_health.of_webhooks():
            if not one.webhook.retired_at:
                for environment, state in one.by_environment().items():
                    found |= self._of_webhook(one.webhook.id, environment, state, is_blind=is_blind)
        for environment in Environment:
            key = IncidentKey(IncidentKind.DELIVERY_FAILING, None, environment)
            state = webhook_health.of_unknown_url(environment, since=self._ended.get(key), now=self._now)
            found[key] = checks.delivery_failing(state, self._previous.get(key), newest_event_at=None)
        return {key: condition for key, condition in found.items() if condition}

    def _of_signwatch(self, status: schedule.ReconciliationStatus) -> Iterator[tuple[IncidentKey, Condition | None]]:
        now, previous = self._now, self._previous.get
        key = IncidentKey(IncidentKind.UNREACHABLE)
        yield key, checks.unreachable(probe.record(), previous(key), now=now)
        for one in all_destinations(reader()):
            key = IncidentKey(IncidentKind.FORWARDING_FAILING, destination_id=one.id)
            yield key, checks.forwarding_failing(one.name, one.failing_since, now=now)
        key = IncidentKey(IncidentKind.DISK_LOW)
        yield key, checks.disk_low(free_disk_bytes(), previous(key), now=now)
        key = IncidentKey(IncidentKind.RECONCILIATION_FAILING)
        in_grace = not status.problem and any(now - one.ended_at < _DOWNTIME_GRACE for one in uptime.downtimes(limit=1))
        condition = checks.reconciliation_failing(
            previous(key),
            key_refused=status.key_refused,
            problem=status.problem,
            progress_at=None if in_grace else status.last_progress_at or status.first_run_at,
            success_at=status.last_success_at,
            now=now,
        )
        yield key, condition if status.enabled or status.key_refused else None

    def _of_webhook(
        self, webhook_id: int, environment: Environment, state: Health, *, is_blind: bool
    ) -> Iterator[tuple[IncidentKey, Condition | None]]:
        now, previous = self._now, self._previous.get
        failing = IncidentKey(IncidentKind.DELIVERY_FAILING, webhook_id, environment)
        events = traffic.latest_events(reader(), webhook_id, environment, limit=100) if previous(failing) else []
        newest_event_at = max((event.created_at for event in events), default=None)
        failure = checks.delivery_failing(state, previous(failing), newest_event_at=newest_event_at)
        yield failing, failure

        uses = [use for owner, where, use in self._uses if (owner, where) == (webhook_id, environment)]
        yield failing._replace(kind=IncidentKind.SECRET_ROLLED), checks.secret_rolled(uses)

        key = failing._replace(kind=IncidentKind.MISSED_EVENTS)
        # What was missed during an outage belongs to that outage's incident.
        since = max(now - checks.LOOKBACK, self._ended.get(failing, now - checks.LOOKBACK))
        misses = misses_since(reader(), webhook_id, environment, since)
        is_failing = bool(failure or previous(failing))
        yield key, checks.missed_events(misses, previous(key), failing=is_failing, now=now)

        if environment is Environment.LIVE:
            key = failing._replace(kind=IncidentKind.UNUSUALLY_QUIET)
            last_at = state.last_verified_at if is_blind and not failure and state.state is HealthState.QUIET else None
            allowed = _usual_silence(webhook_id, last_at) if last_at else None
            yield key, checks.unusually_quiet(state, previous(key), allowed=allowed, now=now)


# By webhook id: the time of its last delivery, and the longest normal silence after it.
_silences = per_app(dict[int, tuple[datetime, timedelta]])


def _usual_silence(webhook_id: int, last_at: datetime) -> timedelta:
    """Cached until the webhook's next delivery, because computing it reads four weeks of deliveries."""
    known = _silences().get(webhook_id)
    if known is None or known[0] != last_at:
        streams = [
            one for one in all_streams(reader()) if (one.webhook_id, one.environment) == (webhook_id, Environment.LIVE)
        ]
        first_ever_at = min(stream.first_at for stream in streams if stream.first_at)
        deliveries = traffic.hourly_edges(reader(), webhook_id, Environment.LIVE, last_at - checks.LOOKBACK)
        known = _silences()[webhook_id] = (last_at, checks.usual_silence(deliveries, first_ever_at=first_ever_at))
    return known[1]
