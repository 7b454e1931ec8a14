"""Choosing one's own password: by a one-time link, or while logged in."""

from flask import Blueprint, abort, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_login import current_user
from werkzeug import Response

from app.core.rules.roles import Role
from app.errors import InputError
from app.users import logins, management
from app.web.access import public, requires
from app.web.login import begin_session, client_address
from app.web.responses import flash_to, redirect_to

blueprint = Blueprint("account", __name__)


@blueprint.route("/join/<token>", methods=["GET", "POST"])
@public
def join(token: str) -> ResponseReturnValue:
    email = management.holder_of_link(token).email
    if request.method != "POST":
        return render_template("login/join.html", email=email)
    try:
        user = management.use_link(token, request.form.get("password", ""))
    except InputError as error:
        return render_template("login/join.html", email=email, error=str(error)), 400
    begin_session(logins.start(user))
    return redirect_to(url_for("feed.page"))


@blueprint.get("/account")
@requires(Role.VIEWER)
def page() -> str:
    _refuse_limited_screen()
    return render_template("login/account.html", has_password=bool(management.get(current_user.user_id).password_hash))


@blueprint.post("/account")
@requires(Role.VIEWER)
def change_password() -> Response:
    _refuse_limited_screen()
    user = logins.check_password(current_user.email, request.form.get("current", ""), address=client_address())
    begin_session(logins.start(management.set_password(user.id, request.form.get("password", ""))))
    return flash_to("Changed your password, and ended your other logins.", "account.page")


def _refuse_limited_screen() -> None:
    # A view-only browser may autofill the current password, and changing it starts a login with the full role.
    if current_user.is_limited:
        abort(403, "This screen is limited to viewing. Change your password from another login.")
