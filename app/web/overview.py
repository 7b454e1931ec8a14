"""The overview above the feed, and the wall display."""

from datetime import UTC, datetime
from typing import Any

from flask import Blueprint, render_template, url_for
from flask.typing import ResponseReturnValue
from werkzeug import Response

from app.rules.facts import Environment
from app.rules.filters import EventFilter
from app.rules.periods import PERIOD_LABELS, Period
from app.rules.roles import Role
from app.rules.standing import ATTENTION_LABELS
from app.services import documents, events, health, overview, single_sign_on, time_zone
from app.web import arguments
from app.web.access import requires
from app.web.login import limit_screen
from app.web.replies import go_to, nothing_new
from app.web.sharing import shared

blueprint = Blueprint("overview", __name__)

_WALL_ROWS = 7


@blueprint.get("/overview")
@requires(Role.VIEWER)
def fragment() -> ResponseReturnValue:
    if not (events.environments_with_events() or documents.environments_with_documents()):
        return nothing_new()
    return shared(lambda: render_template("overview/_overview.html", **overview_context()), seconds=5)


@blueprint.get("/wall")
@requires(Role.VIEWER)
def wall() -> str:
    return render_template(
        "overview/wall.html",
        has_sso=single_sign_on.is_configured(),
        provider_can_ask=single_sign_on.can_reauthenticate(),
        **_wall_context(),
    )


@blueprint.get("/wall/board")
@requires(Role.VIEWER)
def board() -> str:
    return shared(lambda: render_template("overview/_board.html", **_wall_context()), seconds=1)


@blueprint.post("/wall/lock")
@requires(Role.VIEWER)
def lock() -> Response:
    limit_screen()
    return go_to(url_for("overview.wall"))


def overview_context() -> dict[str, Any]:
    context, period = _figures(), arguments.choice("period", Period) or Period.WEEK
    return context | {
        "period": period,
        "periods": PERIOD_LABELS,
        "activity": overview.activity(context["counted"], period, now=context["now"]),
        "zone_problem": time_zone.problem(),
    }


def _figures() -> dict[str, Any]:
    # Test never enters a Live figure, so "both" counts Live.
    environment = arguments.environment(events.environments_with_events) or Environment.LIVE
    now = overview.local(datetime.now(UTC))
    return {
        "now": now,
        "counted": environment,
        "figures": overview.today(environment, now=now),
        "attention": overview.attention(environment, now=now),
        "most_counted": overview.ATTENTION_COUNTED,
        "attention_labels": ATTENTION_LABELS,
    }


def _wall_context() -> dict[str, Any]:
    context = _figures()
    latest = events.list_events(
        EventFilter(context["counted"]), cursor=str(events.feed_position() + 1), limit=_WALL_ROWS
    )
    return context | {
        "webhooks": health.of_webhooks(now=context["now"]),
        "lines": events.lines_for(latest.items),
        "show_names": arguments.text("names") == "yes",
    }
