from datetime import UTC, datetime

from flask import render_template, request
from werkzeug import Response

from app.core.rules.roles import Role
from app.core.rules.validation import choice
from app.users import management
from app.web.access import AdminBlueprint
from app.web.responses import flash_back, public_url

blueprint = AdminBlueprint("users", __name__, url_prefix="/settings/users")


@blueprint.get("")
def page() -> str:
    return _page()


@blueprint.post("")
def invite() -> str:
    email, role = request.form.get("email", ""), choice(Role, request.form.get("role", ""), "A role")
    token = management.invite(email, role)
    return _link(management.find(email).email, token)


@blueprint.post("/<int:user_id>/reset")
def reset_password(user_id: int) -> str:
    token = management.reset_password(user_id)
    return _link(management.get(user_id).email, token)


@blueprint.post("/<int:user_id>/role")
def set_role(user_id: int) -> Response:
    management.set_role(user_id, choice(Role, request.form.get("role", ""), "A role"))
    return flash_back("Saved the role.")


@blueprint.post("/<int:user_id>/<any(disable, enable):action>")
def disable_or_enable(user_id: int, action: str) -> Response:
    management.set_disabled(user_id, disabled=action == "disable")
    return flash_back("Disabled the user, and ended their logins." if action == "disable" else "Enabled the user.")


@blueprint.post("/<int:user_id>/remove")
def remove(user_id: int) -> Response:
    management.remove(user_id)
    return flash_back("Removed the user.")


def _page(**shown_once: str) -> str:
    return render_template("settings/users.html", users=management.list_users(), now=datetime.now(UTC), **shown_once)


def _link(email: str, token: str) -> str:
    return _page(new_link=public_url(f"/join/{token}"), link_for=email)
