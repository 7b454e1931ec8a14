from flask import render_template, request
from werkzeug import Response

from app.core import saved_settings
from app.reconciliation import api_settings
from app.web.access import AdminBlueprint
from app.web.responses import flash_to

blueprint = AdminBlueprint("api_access", __name__, url_prefix="/settings/boldsign")


@blueprint.get("")
def page() -> str:
    values = saved_settings.values(api_settings.NAMES)
    return render_template(
        "settings/api_access.html",
        has_key=bool(values.pop("boldsign_api_key")),
        saved=values,
        locked={name for name in api_settings.NAMES if saved_settings.is_from_environment(name)},
    )


@blueprint.post("")
def save() -> Response:
    api_settings.save(request.form)
    return flash_to("Saved. Reconciliation is on.", "api_access.page")


@blueprint.post("/test")
def test() -> Response:
    return flash_to(api_settings.test_connection(is_counted=True), "api_access.page")


@blueprint.post("/remove")
def remove() -> Response:
    api_settings.remove_key()
    return flash_to("Removed the key. Reconciliation is off.", "api_access.page")
