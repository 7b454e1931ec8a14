"""Settings: the BoldSign API key."""

from flask import Blueprint, render_template, request
from werkzeug import Response

from app.core import saved_settings
from app.core.rules.roles import Role
from app.reconciliation import api_settings
from app.web.access import requires
from app.web.responses import flash_to

blueprint = Blueprint("api_access", __name__, url_prefix="/settings/boldsign")


@blueprint.get("")
@requires(Role.ADMIN)
def page() -> str:
    values = saved_settings.values(api_settings.NAMES)
    return render_template(
        "settings/api_access.html",
        has_key=bool(values.pop("boldsign_api_key")),
        saved=values,
        locked={name for name in api_settings.NAMES if saved_settings.is_from_environment(name)},
    )


@blueprint.post("")
@requires(Role.ADMIN)
def save() -> Response:
    api_settings.save(request.form)
    return flash_to("Saved. Reconciliation is on.", "api_access.page")


@blueprint.post("/test")
@requires(Role.ADMIN)
def test() -> Response:
    return flash_to(api_settings.test_connection(is_counted=True), "api_access.page")


@blueprint.post("/remove")
@requires(Role.ADMIN)
def remove() -> Response:
    api_settings.remove_key()
    return flash_to("Removed the key. Reconciliation is off.", "api_access.page")
