"""Settings: the people who can log in."""

from datetime import UTC, datetime

from flask import Blueprint, render_template, request
from werkzeug import Response

from app.core.rules.roles import Role, role_named
from app.users import management
from app.web.access import requires
from app.web.responses import flash_back, outside_url

blueprint = Blueprint("users", __name__, url_prefix="/settings/users")


@blueprint.get("")
@requires(Role.ADMIN)
def page() -> str:
    return _page()


@blueprint.post("")
@requires(Role.ADMIN)
def invite() -> str:
    email, role = request.form.get("email", ""), role_named(request.form.get("role", ""))
    token = management.invite(email, role)
    return _link(management.find(email).email, token)


@blueprint.post("/<int:user_id>/reset")
@requires(Role.ADMIN)
def reset_password(user_id: int) -> str:
    token = management.reset_password(user_id)
    return _link(management.get(user_id).email, token)


@blueprint.post("/<int:user_id>/role")
@requires(Role.ADMIN)
def set_role(user_id: int) -> Response:
    management.set_role(user_id, role_named(request.form.get("role", "")))
    return flash_back("Saved the role.")


@blueprint.post("/<int:user_id>/<any(disable, enable):action>")
@requires(Role.ADMIN)
def disable_or_enable(user_id: int, action: str) -> Response:
    management.set_disabled(user_id, disabled=action == "disable")
    return flash_back("Disabled the user, and ended their logins." if action == "disable" else "Enabled the user.")


@blueprint.post("/<int:user_id>/remove")
@requires(Role.ADMIN)
def remove(user_id: int) -> Response:
    management.remove(user_id)
    return flash_back("Removed the user.")


def _page(**shown_once: str) -> str:
    return render_template("settings/users.html", users=management.list_users(), now=datetime.now(UTC), **shown_once)


def _link(email: str, token: str) -> str:
    return _page(new_link=outside_url(f"/join/{token}"), link_for=email)
