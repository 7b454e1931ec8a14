"""Settings: how long bodies and documents are kept."""

from datetime import UTC, datetime

from flask import Blueprint, render_template, request
from werkzeug import Response

from app.rules.roles import Role
from app.services import clock, options, retention
from app.web.access import requires
from app.web.replies import done_here

blueprint = Blueprint("retention", __name__, url_prefix="/settings/retention")


@blueprint.get("")
@requires(Role.ADMIN)
def page() -> str:
    return render_template(
        "settings/retention.html",
        policy=retention.current(),
        problem=retention.problem() or clock.problem(),
        locked=set(filter(options.is_from_environment, retention.NAMES)),
    )


@blueprint.post("/preview")
@requires(Role.ADMIN)
def preview() -> str:
    return render_template(
        "settings/_retention_preview.html", preview=retention.preview(request.form, now=datetime.now(UTC))
    )


@blueprint.post("")
@requires(Role.ADMIN)
def save() -> Response:
    retention.save(request.form)
    return done_here("Saved." if clock.problem() else "Saved. It takes effect within a minute.")
