"""The overview above the feed, and the wall display."""

from typing import Any

from flask import Blueprint, render_template, url_for
from flask_login import current_user
from werkzeug import Response

from app.alerting import webhook_health
from app.boldsign.facts import Environment
from app.core import time_zone
from app.core.rules.periods import PERIOD_LABELS, Period
from app.core.rules.roles import Role
from app.documents import feed, queries
from app.documents.rules.milestones import ATTENTION_LABELS
from app.events.rules.filters import EventFilter
from app.operations import dashboard
from app.users import single_sign_on
from app.web import query_args
from app.web.access import requires
from app.web.fragment_cache import cached_fragment
from app.web.login import limit_to_viewer
from app.web.responses import redirect_to

blueprint = Blueprint("overview", __name__)

_WALL_ROWS = 7


@blueprint.get("/overview")
@requires(Role.VIEWER)
def fragment() -> str:
    return cached_fragment(lambda: render_template("overview/_overview.html", **overview_context()), seconds=5)


@blueprint.get("/overview/health")
@requires(Role.VIEWER)
def health() -> str:
    return cached_fragment(
        lambda: render_template("overview/_health.html", webhooks=webhook_health.of_webhooks()), seconds=1
    )


@blueprint.get("/wall")
@requires(Role.VIEWER)
def wall() -> str:
    return render_template(
        "overview/wall.html",
        has_sso=single_sign_on.is_configured(),
        can_reauthenticate=single_sign_on.can_reauthenticate(),
        **_wall_context(),
    )


@blueprint.get("/wall/board")
@requires(Role.VIEWER)
def board() -> str:
    return cached_fragment(lambda: render_template("overview/_board.html", **_wall_context()), seconds=1)


@blueprint.post("/wall/lock")
@requires(Role.VIEWER)
def lock() -> Response:
    if not current_user.is_limited:
        limit_to_viewer()
    return redirect_to(url_for("overview.wall"))


def overview_context() -> dict[str, Any]:
    context, period = _figures(), query_args.choice("period", Period) or Period.WEEK
    return context | {
        "has_data": bool(feed.environments_with_events() or queries.environments_with_documents()),
        "period": period,
        "periods": PERIOD_LABELS,
        "activity": dashboard.activity(context["counted"], period),
        "zone_problem": time_zone.problem(),
    }


def _figures() -> dict[str, Any]:
    # Test and Live are never added together, so selecting both environments counts only Live.
    chosen = query_args.environment(feed.environments_with_events)
    environment = chosen or Environment.LIVE
    return {
        "omits_test": chosen is None,
        "now": time_zone.now(),
        "counted": environment,
        "figures": dashboard.today(environment),
        "attention": dashboard.attention(environment),
        "most_counted": dashboard.ATTENTION_COUNTED,
        "attention_labels": ATTENTION_LABELS,
    }


def _wall_context() -> dict[str, Any]:
    context = _figures()
    latest = feed.list_events(
        EventFilter(environment=context["counted"]), cursor=str(feed.feed_position() + 1), limit=_WALL_ROWS
    )
    return context | {
        "webhooks": webhook_health.of_webhooks(),
        "lines": feed.lines_for(latest.items),
        "show_names": query_args.text("names") == "yes",
    }
