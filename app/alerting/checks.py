"""Runs every check, each by itself and within a time limit, so that one that breaks hides no other."""

from collections.abc import Callable
from datetime import datetime
from functools import partial
from typing import NamedTuple

from app.alerting import probe, stalls, uptime, webhook_checks
from app.alerting.rules import checks
from app.alerting.rules.incidents import RESOLVED, SWITCHED_OFF, IncidentKey, Verdict
from app.alerting.rules.kinds import IncidentKind
from app.alerting.webhook_checks import Previous, Verdicts
from app.boldsign.retries import MINUTE
from app.core import job_health
from app.core.concurrency import time_limit, until_idle
from app.core.context import free_disk_bytes, settings
from app.core.store.transactions import reader
from app.events.store.webhooks import webhook_names
from app.forwarding.store.destinations import all_destinations
from app.receiving import quarantine
from app.reconciliation import api_settings, schedule

_Check = Callable[[Previous, datetime], Verdicts]
_SECONDS_EACH = 8
# After downtime, reconciliation is overdue without being at fault, and is about to run.
_AFTER_DOWNTIME = 5 * MINUTE


class CheckRun(NamedTuple):
    verdicts: dict[IncidentKey, Verdict]
    is_complete: bool


def run_checks(previous: Previous, *, between: Callable[[], None] = lambda: None, now: datetime) -> CheckRun:
    """`previous` holds the conditions of the open incidents. A check that fails becomes a failing job."""
    verdicts: dict[IncidentKey, Verdict] = {}
    is_complete = True
    of_webhooks = [("webhook", partial(webhook_checks.of_webhook, one)) for one in webhook_names(reader())]
    in_order: list[tuple[str, _Check]] = [("rejection", _regrade), *of_webhooks, *_CHECKS.items()]
    for name, check in in_order:
        between()
        until_idle(at_most=0.01)
        with job_health.recording(f"{name} check") as run, time_limit(_SECONDS_EACH):
            verdicts.update(check(previous, now))
        is_complete &= run.succeeded
    return CheckRun(verdicts, is_complete)


def _regrade(previous: Previous, now: datetime) -> Verdicts:
    """Runs first, or an event that was rejected and that reconciliation has found would seem never to have arrived."""
    quarantine.confirm_known_documents()
    yield from ()


def _public_url(previous: Previous, now: datetime) -> Verdicts:
    record, is_on = probe.record(), settings().signwatch_public_url
    for kind, rule in (
        (IncidentKind.UNREACHABLE, checks.unreachable),
        (IncidentKind.CERTIFICATE_EXPIRING, checks.certificate_expiring),
    ):
        key = IncidentKey(kind)
        yield key, rule(record, previous.get(key), now=now) if is_on else SWITCHED_OFF


def _forwarding(previous: Previous, now: datetime) -> Verdicts:
    in_use = {one.id: one for one in all_destinations(reader()) if not one.paused}
    keys = {IncidentKey(IncidentKind.FORWARDING_FAILING, destination_id=one) for one in in_use}
    for key in keys | {key for key in previous if key.destination_id}:
        one = in_use.get(key.destination_id or 0)
        yield key, checks.forwarding_failing(one.name, one.failing_since, now=now) if one else SWITCHED_OFF


def _disk(previous: Previous, now: datetime) -> Verdicts:
    key = IncidentKey(IncidentKind.DISK_LOW)
    yield key, checks.disk_low(free_disk_bytes(), previous.get(key), now=now)


def _reconciliation(previous: Previous, now: datetime) -> Verdicts:
    key, status = IncidentKey(IncidentKind.RECONCILIATION_FAILING), schedule.status()
    is_catching_up = not status.problem and any(now - o.ended_at < _AFTER_DOWNTIME for o in uptime.downtimes(limit=1))
    verdict = checks.reconciliation_failing(
        previous.get(key),
        # Settings that cannot be used will not start working by themselves either.
        key_refused=status.key_refused or not status.enabled,
        problem=status.problem,
        progress_at=None if is_catching_up else status.last_progress_at or status.first_run_at,
        success_at=status.last_success_at,
        now=now,
    )
    yield key, verdict if api_settings.is_configured() else SWITCHED_OFF


def _jobs(previous: Previous, now: datetime) -> Verdicts:
    failing = {**stalls.not_moving(now), **job_health.failing()}
    for name in failing.keys() | {key.job for key in previous if key.job}:
        key = IncidentKey(IncidentKind.JOB_FAILING, job=name)
        yield key, checks.job_failing(name, *failing[name]) if name in failing else RESOLVED


_CHECKS: dict[str, _Check] = {
    "unknown URL": webhook_checks.of_unknown_url,
    "public URL": _public_url,
    "forwarding": _forwarding,
    "disk": _disk,
    "reconciliation": _reconciliation,
    "job": _jobs,
}
