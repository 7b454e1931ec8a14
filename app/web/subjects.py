"""Pages for BoldSign templates and sender identities."""

from flask import Blueprint, render_template

from app.boldsign.event_types import GROUP_LABELS
from app.core.rules.roles import Role
from app.documents import feed, subjects
from app.web import query_args
from app.web.access import requires

blueprint = Blueprint("subjects", __name__, url_prefix="/templates")


@blueprint.get("")
@requires(Role.VIEWER)
def page() -> str:
    environment = query_args.environment(feed.environments_with_events)
    groups = subjects.by_group(environment)
    return render_template(
        "subjects/page.html", groups=groups, labels=GROUP_LABELS, environment=environment, most=subjects.SHOWN
    )


@blueprint.get("/<path:key>")
@requires(Role.VIEWER)
def show(key: str) -> str:
    subject, lines = subjects.with_history(key)
    return render_template("subjects/show.html", subject=subject, lines=lines)
