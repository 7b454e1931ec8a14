"""Settings: how long bodies and documents are kept."""

from flask import render_template, request
from werkzeug import Response

from app.core import clock, saved_settings
from app.privacy import retention_policy
from app.web.access import AdminBlueprint
from app.web.responses import flash_back

blueprint = AdminBlueprint("retention", __name__, url_prefix="/settings/retention")


@blueprint.get("")
def page() -> str:
    return render_template(
        "settings/retention.html",
        policy=retention_policy.current(),
        problem=retention_policy.problem() or clock.problem(),
        locked=set(filter(saved_settings.is_from_environment, retention_policy.NAMES)),
    )


@blueprint.post("/preview")
def preview() -> str:
    return render_template("settings/_retention_preview.html", preview=retention_policy.preview(request.form))


@blueprint.post("")
def save() -> Response:
    retention_policy.save(request.form)
    return flash_back("Saved." if clock.problem() else "Saved. It takes effect within a minute.")
