"""Settings: the BoldSign API key."""

from flask import Blueprint, render_template, request
from werkzeug import Response

from app.rules.roles import Role
from app.services import api_access, options
from app.web.access import requires
from app.web.replies import done

blueprint = Blueprint("api_access", __name__, url_prefix="/settings/boldsign")


@blueprint.get("")
@requires(Role.ADMIN)
def page() -> str:
    values = options.values(api_access.NAMES)
    return render_template(
        "settings/api_access.html",
        has_key=bool(values.pop("boldsign_api_key")),
        saved=values,
        locked={name for name in api_access.NAMES if options.is_from_environment(name)},
    )


@blueprint.post("")
@requires(Role.ADMIN)
def save() -> Response:
    api_access.save(request.form)
    return done("Saved. Reconciliation is on.", "api_access.page")


@blueprint.post("/test")
@requires(Role.ADMIN)
def test() -> Response:
    return done(api_access.test_connection(is_counted=True), "api_access.page")


@blueprint.post("/remove")
@requires(Role.ADMIN)
def remove() -> Response:
    api_access.remove_key()
    return done("Removed the key. Reconciliation is off.", "api_access.page")
