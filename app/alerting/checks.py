"""Gathers the evidence for every kind of incident, and asks the rules what is wrong."""

from collections.abc import Iterator, Mapping
from datetime import datetime, timedelta

from app.alerting import probe, uptime, webhook_health
from app.alerting.rules import checks
from app.alerting.rules.incidents import MINUTE, Concern, Kind, Trouble
from app.alerting.rules.webhook_health import Health, State
from app.alerting.store import traffic
from app.alerting.store.failures import misses_since
from app.alerting.store.incidents import last_ended
from app.boldsign.facts import Environment
from app.core import disk
from app.core.context import per_app
from app.core.store.base import reader
from app.events.store.events import all_streams, secret_uses
from app.forwarding.store.destinations import all_destinations
from app.reconciliation import schedule

# After downtime reconciliation is overdue through no fault of its own, and is about to run.
_SETTLING = 5 * MINUTE


class Survey:
    """One look at everything. `standing` holds the troubles of the incidents that are open."""

    def __init__(self, standing: Mapping[Concern, Trouble], *, now: datetime) -> None:
        self._standing = standing
        self._now = now
        self._ended = last_ended(reader())
        self._uses = [
            (use.webhook_id, use.environment, checks.Use(use.slot, use.first_at)) for use in secret_uses(reader())
        ]

    def troubles(self) -> dict[Concern, Trouble]:
        status = schedule.status()
        found = dict(self._of_signwatch(status))
        is_blind = not status.enabled or found[Concern(Kind.RECONCILIATION_FAILING)] is not None
        for one in webhook_health.of_webhooks():
            if not one.webhook.retired_at:
                for environment, state in one.by_environment().items():
                    found |= self._of_webhook(one.webhook.id, environment, state, is_blind=is_blind)
        for environment in Environment:
            concern = Concern(Kind.DELIVERY_FAILING, None, environment)
            state = webhook_health.of_unknown_url(environment, since=self._ended.get(concern), now=self._now)
            found[concern] = checks.delivery_failing(state, self._standing.get(concern), newest_event_at=None)
        return {concern: trouble for concern, trouble in found.items() if trouble}

    def _of_signwatch(self, status: schedule.Status) -> Iterator[tuple[Concern, Trouble | None]]:
        now, standing = self._now, self._standing.get
        concern = Concern(Kind.UNREACHABLE)
        yield concern, checks.unreachable(probe.record(), standing(concern), now=now)
        for one in all_destinations(reader()):
            concern = Concern(Kind.FORWARDING_FAILING, destination_id=one.id)
            yield concern, checks.forwarding_failing(one.name, one.failing_since, now=now)
        concern = Concern(Kind.DISK_LOW)
        yield concern, checks.disk_low(disk.free_bytes(), standing(concern), now=now)
        concern = Concern(Kind.RECONCILIATION_FAILING)
        is_settling = not status.problem and any(now - one.ended_at < _SETTLING for one in uptime.downtimes(limit=1))
        trouble = checks.reconciliation_failing(
            standing(concern),
            key_refused=status.key_refused,
            problem=status.problem,
            progress_at=None if is_settling else status.last_progress_at or status.first_run_at,
            success_at=status.last_success_at,
            now=now,
        )
        yield concern, trouble if status.enabled or status.key_refused else None

    def _of_webhook(
        self, webhook_id: int, environment: Environment, state: Health, *, is_blind: bool
    ) -> Iterator[tuple[Concern, Trouble | None]]:
        now, standing = self._now, self._standing.get
        failing = Concern(Kind.DELIVERY_FAILING, webhook_id, environment)
        events = traffic.latest_events(reader(), webhook_id, environment, limit=100) if standing(failing) else []
        newest_event_at = max((event.created_at for event in events), default=None)
        failure = checks.delivery_failing(state, standing(failing), newest_event_at=newest_event_at)
        yield failing, failure

        uses = [use for owner, where, use in self._uses if (owner, where) == (webhook_id, environment)]
        yield failing._replace(kind=Kind.SECRET_ROLLED), checks.secret_rolled(uses)

        concern = failing._replace(kind=Kind.MISSED_EVENTS)
        # What was missed during an outage belongs to that outage's incident.
        since = max(now - checks.GAPS_LOOKED_AT, self._ended.get(failing, now - checks.GAPS_LOOKED_AT))
        misses = misses_since(reader(), webhook_id, environment, since)
        is_failing = bool(failure or standing(failing))
        yield concern, checks.missed_events(misses, standing(concern), failing=is_failing, now=now)

        if environment is Environment.LIVE:
            concern = failing._replace(kind=Kind.UNUSUALLY_QUIET)
            last_at = state.last_verified_at if is_blind and not failure and state.state is State.QUIET else None
            allowed = _usual_silence(webhook_id, last_at) if last_at else None
            yield concern, checks.unusually_quiet(state, standing(concern), allowed=allowed, now=now)


@per_app
def _silences() -> dict[int, tuple[datetime, timedelta]]:
    return {}


def _usual_silence(webhook_id: int, last_at: datetime) -> timedelta:
    """It reads four weeks of deliveries, so it is worked out once for each silence."""
    known = _silences().get(webhook_id)
    if known is None or known[0] != last_at:
        streams = [
            one for one in all_streams(reader()) if (one.webhook_id, one.environment) == (webhook_id, Environment.LIVE)
        ]
        first_ever_at = min(stream.first_at for stream in streams if stream.first_at)
        deliveries = traffic.hourly_edges(reader(), webhook_id, Environment.LIVE, last_at - checks.GAPS_LOOKED_AT)
        known = _silences()[webhook_id] = (last_at, checks.usual_silence(deliveries, first_ever_at=first_ever_at))
    return known[1]
