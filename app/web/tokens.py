from flask import render_template, request
from werkzeug import Response

from app.core.rules.roles import Role
from app.core.rules.validation import choice, clean_name
from app.errors import NotFoundError, UnchangedError
from app.users import tokens
from app.web.access import AdminBlueprint
from app.web.responses import flash_back

blueprint = AdminBlueprint("tokens", __name__, url_prefix="/settings/tokens")


@blueprint.get("")
def page(new_token: str = "", new_name: str = "") -> str:
    lines = [(token, tokens.last_used_at(token)) for token in tokens.list_tokens()]
    return render_template("settings/tokens.html", lines=lines, new_token=new_token, new_name=new_name)


@blueprint.post("")
def add() -> str:
    name = clean_name(request.form.get("name", ""), "token")
    return page(tokens.add(name, choice(Role, request.form.get("role", ""), "A role")), name)


@blueprint.post("/revoke")
def revoke() -> Response:
    try:
        return flash_back(f"Revoked the token {tokens.revoke(request.form.get('name', '')).name}.")
    except NotFoundError:
        raise UnchangedError("Nothing changed: that token was already revoked.") from None
