"""Prometheus metrics. All come from the database, so any worker on any host gives the same answer."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from itertools import accumulate

from flask import Response
from prometheus_client import CollectorRegistry, Metric, generate_latest
from prometheus_client.exposition import CONTENT_TYPE_PLAIN_0_0_4
from prometheus_client.metrics_core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.registry import Collector

from app.alerting import notifications, queries, webhook_health
from app.alerting.rules.incidents import Severity
from app.alerting.rules.kinds import IncidentKind
from app.alerting.rules.webhook_health import HealthState
from app.api.base import requires_token
from app.boldsign.retries import DISABLE_AFTER
from app.core import restore_pause
from app.core.rules.roles import Role
from app.documents import projector
from app.forwarding import status
from app.receiving import request_metrics
from app.receiving.intake import IntakeResult
from app.receiving.rules.rejections import Cause
from app.reconciliation import schedule


@requires_token(Role.VIEWER)
def scrape() -> Response:
    registry = CollectorRegistry()
    registry.register(_Signwatch())
    return Response(generate_latest(registry), content_type=CONTENT_TYPE_PLAIN_0_0_4)


class _Signwatch(Collector):
    def collect(self) -> Iterator[Metric]:
        yield from _deliveries()
        yield from _health()
        yield from _backlogs()
        yield from _reconciliation()


def _deliveries() -> Iterator[Metric]:
    totals = request_metrics.totals()
    deliveries = CounterMetricFamily("signwatch_deliveries", "Posts to the receiver.", labels=["outcome"])
    # Every outcome is exported from zero, because PromQL's `increase` misses a series' first sample.
    for outcome, count in (dict.fromkeys((*IntakeResult, *Cause), 0) | totals.outcomes).items():
        deliveries.add_metric([outcome], count)
    yield deliveries
    buckets = list(zip([*map(str, request_metrics.BUCKETS), "+Inf"], accumulate(totals.answers), strict=True))
    yield HistogramMetricFamily("signwatch_answer_seconds", "Time to answer a post.", buckets, totals.seconds)


def _health() -> Iterator[Metric]:
    states = {
        (one.webhook.name, environment): state
        for one in webhook_health.of_webhooks()
        for environment, state in one.by_environment().items()
        if not one.webhook.retired_at
    }
    by = ("webhook", "environment")
    failing = ((key, state.state is HealthState.FAILING) for key, state in states.items())
    yield _gauge("webhook_failing", "1 while deliveries fail.", by, failing)
    verified = ((key, at.timestamp()) for key, state in states.items() if (at := state.last_verified_at))
    yield _gauge("last_verified_timestamp_seconds", "When a delivery last verified.", by, verified)

    lines = queries.current()
    deadlines = {key: since + DISABLE_AFTER for key, state in states.items() if (since := state.failing_since)}
    for incident, webhook, _, _ in lines:
        if incident.disable_at and webhook and incident.environment:
            deadlines[webhook, incident.environment] = incident.disable_at
    left = ((key, (at - datetime.now(UTC)).total_seconds()) for key, at in deadlines.items())
    yield _gauge("seconds_until_disable", "Until BoldSign disables a failing webhook, at the earliest.", by, left)
    counts = Counter((line.incident.kind, line.incident.severity) for line in lines)
    every = (((kind, severity), counts[kind, severity]) for kind in IncidentKind for severity in Severity)
    yield _gauge("open_incidents", "Incidents that are not resolved.", ("kind", "severity"), every)
    yield GaugeMetricFamily("signwatch_paused", "1 while a restored copy sends nothing.", restore_pause.is_paused())


def _backlogs() -> Iterator[Metric]:
    yield GaugeMetricFamily("signwatch_timeline_backlog", "Events not yet on their timelines.", projector.backlog())
    yield GaugeMetricFamily("signwatch_notification_backlog", "Messages not yet sent.", notifications.backlog())
    reports = {(one.destination.name,): one for one in status.of_all()}
    waiting, failed = ({key: getattr(one, name) for key, one in reports.items()} for name in ("backlog", "failed"))
    yield _gauge("forwarding_backlog", "Events waiting for a destination.", ("destination",), waiting.items())
    yield _gauge("forwarding_failed", "Events given up on.", ("destination",), failed.items())


def _reconciliation() -> Iterator[Metric]:
    status = schedule.status()
    if status.api:
        yield GaugeMetricFamily("signwatch_api_budget", "API calls allowed an hour.", status.api.budget)
        yield GaugeMetricFamily("signwatch_api_budget_used", "API calls made in the last hour.", status.calls_used)
        waiting = schedule.histories_waiting(status.api)
        yield GaugeMetricFamily("signwatch_history_backlog", "Histories not yet fetched.", waiting)
    if at := status.last_success_at:
        yield GaugeMetricFamily("signwatch_last_reconciled_timestamp_seconds", "The last sweep.", at.timestamp())


def _gauge(name: str, meaning: str, labels: Sequence[str], values: Iterable[tuple[Sequence[str], float]]) -> Metric:
    gauge = GaugeMetricFamily(f"signwatch_{name}", meaning, labels=labels)
    for key, value in values:
        gauge.add_metric(key, value)
    return gauge
