from flask import render_template, request
from werkzeug import Response

from app.privacy import erasure
from app.web.access import AdminBlueprint
from app.web.responses import flash_to

blueprint = AdminBlueprint("erasure", __name__, url_prefix="/settings/erasure")

_CHANGES_SHOWN = 500


@blueprint.get("")
def page() -> str:
    return render_template("settings/erasure.html", lines=erasure.latest(), withheld_note=erasure.withheld_note)


@blueprint.post("/preview")
def preview() -> str:
    found = erasure.preview(request.form.get("email", ""), request.form.get("also", ""))
    return render_template("settings/_erasure_preview.html", preview=found, most=_CHANGES_SHOWN)


@blueprint.post("")
def erase() -> Response:
    erasure.request(request.form.get("email", ""), request.form.get("also", ""))
    return flash_to("The erasure has begun. You can leave this page.", "erasure.page")
