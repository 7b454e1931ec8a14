"""Settings: erasing one person."""

from flask import Blueprint, render_template, request
from werkzeug import Response

from app.core.rules.roles import Role
from app.privacy import erasure
from app.web.access import requires
from app.web.responses import flash_to

blueprint = Blueprint("erasure", __name__, url_prefix="/settings/erasure")

_CHANGES_SHOWN = 500


@blueprint.get("")
@requires(Role.ADMIN)
def page() -> str:
    return render_template("settings/erasure.html", lines=erasure.latest(), withheld_note=erasure.withheld_note)


@blueprint.post("/preview")
@requires(Role.ADMIN)
def preview() -> str:
    found = erasure.preview(request.form.get("email", ""), request.form.get("also", ""))
    return render_template("settings/_erasure_preview.html", preview=found, most=_CHANGES_SHOWN)


@blueprint.post("")
@requires(Role.ADMIN)
def erase() -> Response:
    erasure.request(request.form.get("email", ""), request.form.get("also", ""))
    return flash_to("The erasure has begun. You can leave this page.", "erasure.page")
