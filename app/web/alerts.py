"""Incidents, each webhook's health, and the banner on every page."""

from datetime import UTC, datetime

from flask import Blueprint, render_template, request
from markupsafe import Markup
from werkzeug import Response

from app.alerting import blind_spots, heartbeat, incidents, notifications, probe, queries, runbook, uptime
from app.alerting.rules.disable_countdown import countdown_after
from app.alerting.rules.incidents import Severity
from app.alerting.rules.kinds import IncidentKind
from app.alerting.rules.messages import RE_ENABLE, UNCONFIRMED
from app.alerting.storage_alarm import storage_alarm
from app.boldsign.facts import Environment
from app.core.rules.roles import Role
from app.receiving.rules.remedies import CAUSES
from app.web import query_args
from app.web.access import has_role, requires
from app.web.responses import flash_back

blueprint = Blueprint("alerts", __name__)
blueprint.add_app_template_global(countdown_after)
blueprint.context_processor(lambda: {"re_enable": RE_ENABLE, "unconfirmed": UNCONFIRMED})

PAGE_SIZE = 20


@blueprint.get("/alerts")
@requires(Role.VIEWER)
def page() -> str:
    now = datetime.now(UTC)
    return render_template(
        "alerts/page.html",
        reports=[queries.detail(line.incident.id) for line in queries.current()],
        webhook_stats=queries.webhook_stats(),
        past=queries.list_incidents(only_past=True, cursor=query_args.text("cursor"), limit=PAGE_SIZE),
        blind_spots=blind_spots.undismissed() if has_role(Role.ADMIN) else [],
        channels=notifications.states(),
        probe=probe.record(),
        heartbeat=heartbeat.status(),
        downtimes=uptime.downtimes(limit=3),
        last_checked_at=None if uptime.is_watching() else uptime.last_seen_at(),
        now=now,
    )


@blueprint.get("/alerts/<int:incident_id>")
@requires(Role.VIEWER)
def show(incident_id: int) -> str:
    now = datetime.now(UTC)
    return render_template("alerts/show.html", report=queries.detail(incident_id), now=now)


@blueprint.post("/alerts/<int:incident_id>/acknowledge")
@requires(Role.ADMIN)
def acknowledge(incident_id: int) -> Response:
    incidents.acknowledge(incident_id)
    return flash_back("Acknowledged. Only worse news and the most urgent reminders will still be sent.")


@blueprint.post("/alerts/<int:incident_id>/close")
@requires(Role.ADMIN)
def close(incident_id: int) -> Response:
    incidents.close(incident_id, request.form.get("reason", ""))
    return flash_back("Closed the incident. New failures will open another.")


@blueprint.post("/alerts/<int:incident_id>/drop-type")
@requires(Role.ADMIN)
def drop_type(incident_id: int) -> Response:
    event_type = request.form.get("type", "").strip()
    incidents.drop_type(incident_id, event_type)
    return flash_back(f"{event_type} events are no longer expected of this webhook, until it delivers one again.")


@blueprint.post("/alerts/blind-spots/dismiss")
@requires(Role.ADMIN)
def dismiss_blind_spot() -> Response:
    blind_spots.dismiss(request.form.get("name", ""))
    return flash_back("Dismissed the blind spot.")


@blueprint.get("/alerts/runbook")
@requires(Role.VIEWER)
def read_runbook() -> str:
    titles = {code: why.title for code, why in CAUSES.items()} | {kind: kind.wording.title for kind in IncidentKind}
    return render_template("alerts/runbook.html", sections=runbook.sections(), titles=titles)


@blueprint.app_template_global()
def health_banner(*, on_alerts: bool) -> Markup:
    now = datetime.now(UTC)
    lines, early, states = queries.current(), queries.not_yet_alerted(), notifications.states()
    kinds = {line.incident.kind for line in lines}
    working = [state.channel for state in states if not state.problem]
    facts = {
        "broken": [state.channel.name for state in states if state.problem],
        "will_alert": any(channel.wants(Severity.WARNING, Environment.LIVE) for channel in working),
        "has_channel": bool(working),
        # While the database refuses writes, it may have no incident to say so.
        "cannot_store": storage_alarm().is_raised and IncidentKind.STORAGE_FAILING not in kinds,
    }
    return Markup(
        render_template("alerts/_banner.html", lines=lines, early=early, now=now, on_alerts=on_alerts, **facts)
    )
