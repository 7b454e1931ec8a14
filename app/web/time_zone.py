from flask import render_template, request
from werkzeug import Response

from app.core import saved_settings, time_zone
from app.web.access import AdminBlueprint
from app.web.responses import flash_to

blueprint = AdminBlueprint("time_zone", __name__, url_prefix="/settings/time-zone")


@blueprint.get("")
def page() -> str:
    return render_template(
        "settings/time_zone.html",
        zone=time_zone.current().key,
        names=time_zone.names().values(),
        problem=time_zone.problem(),
        locked=saved_settings.is_from_environment(time_zone.OPTION),
    )


@blueprint.post("")
def save() -> Response:
    time_zone.save(request.form.get("zone", ""))
    return flash_to(f"Days now follow {time_zone.current().key}.", "time_zone.page")
