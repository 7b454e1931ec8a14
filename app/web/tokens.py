from flask import render_template, request
from werkzeug import Response

from app.core.rules.roles import Role
from app.core.rules.validation import choice
from app.users import tokens
from app.web.access import AdminBlueprint
from app.web.responses import flash_back

blueprint = AdminBlueprint("tokens", __name__, url_prefix="/settings/tokens")


@blueprint.get("")
def page() -> str:
    return render_template("settings/tokens.html", tokens=tokens.list_tokens())


@blueprint.post("")
def add() -> str:
    token = tokens.add(request.form.get("name", ""), choice(Role, request.form.get("role", ""), "A role"))
    return render_template("settings/tokens.html", tokens=tokens.list_tokens(), new_token=token)


@blueprint.post("/revoke")
def revoke() -> Response:
    tokens.revoke(request.form.get("name", ""))
    return flash_back("Revoked the token.")
