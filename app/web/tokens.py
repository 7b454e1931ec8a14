"""Settings: API tokens."""

from flask import Blueprint, render_template, request
from werkzeug import Response

from app.core.rules.roles import Role, role_named
from app.users import tokens
from app.web.access import requires
from app.web.responses import flash_back

blueprint = Blueprint("tokens", __name__, url_prefix="/settings/tokens")


@blueprint.get("")
@requires(Role.ADMIN)
def page() -> str:
    return render_template("settings/tokens.html", tokens=tokens.list_tokens())


@blueprint.post("")
@requires(Role.ADMIN)
def add() -> str:
    token = tokens.add(request.form.get("name", ""), role_named(request.form.get("role", "")))
    return render_template("settings/tokens.html", tokens=tokens.list_tokens(), new_token=token)


@blueprint.post("/revoke")
@requires(Role.ADMIN)
def revoke() -> Response:
    tokens.revoke(request.form.get("name", ""))
    return flash_back("Revoked the token.")
