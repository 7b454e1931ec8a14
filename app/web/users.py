from datetime import UTC, datetime

from flask import render_template, request
from werkzeug import Response

from app.core.rules.roles import Role
from app.core.rules.validation import choice
from app.users import management, single_sign_on
from app.web.access import AdminBlueprint
from app.web.responses import flash_back, public_url

blueprint = AdminBlueprint("users", __name__, url_prefix="/settings/users")


@blueprint.get("")
def page() -> str:
    return _page()


@blueprint.post("")
def invite() -> str:
    email, role = request.form.get("email", ""), choice(Role, request.form.get("role", ""), "A role")
    return _link(management.invite(email, role))


@blueprint.post("/<int:user_id>/reset")
def reset_password(user_id: int) -> str:
    return _link(management.reset_password(user_id))


@blueprint.post("/<int:user_id>/role")
def set_role(user_id: int) -> Response:
    user = management.set_role(user_id, choice(Role, request.form.get("role", ""), "A role"))
    return flash_back(f"Gave {user.email} the {user.role} role, and ended their logins.")


@blueprint.post("/<int:user_id>/<any(disable, enable):action>")
def disable_or_enable(user_id: int, action: str) -> Response:
    email = management.set_disabled(user_id, disabled=action == "disable").email
    return flash_back(f"Disabled {email}, and ended their logins." if action == "disable" else f"Enabled {email}.")


@blueprint.post("/<int:user_id>/remove")
def remove(user_id: int) -> Response:
    return flash_back(f"Removed {management.remove(user_id).email}.")


def _page(**shown_once: str) -> str:
    return render_template(
        "settings/users.html",
        users=management.list_users(),
        provider=single_sign_on.working(),
        now=datetime.now(UTC),
        **shown_once,
    )


def _link(token: str) -> str:
    return _page(new_link=public_url(f"/join/{token}"), link_for=management.holder_of_link(token).email)
