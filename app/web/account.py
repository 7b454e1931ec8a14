"""Choosing one's own password: by a one-time link, or while logged in."""

from flask import Blueprint, abort, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_login import current_user
from flask_wtf.csrf import CSRFError
from werkzeug import Response

from app.core.rules.roles import Role
from app.errors import InputError, NotFoundError
from app.users import logins, management, single_sign_on
from app.web.access import public, requires
from app.web.login import begin_session, client_address, log_in_after_link, stale_form
from app.web.responses import flash_to, redirect_to

blueprint = Blueprint("account", __name__)
blueprint.register_error_handler(CSRFError, stale_form)


@blueprint.route("/join/<token>", methods=["GET", "POST"])
@public
def join(token: str) -> ResponseReturnValue:
    try:
        if request.method != "POST":
            return _join_page(token)
        user = management.use_link(token, request.form.get("password", ""))
    except NotFoundError as error:
        return log_in_after_link(error, management.who_used_link(token), url_for("feed.page"))
    except InputError as error:
        return _join_page(token, str(error)), 400
    begin_session(logins.start(user))
    return redirect_to(url_for("feed.page"))


@blueprint.get("/account")
@requires(Role.VIEWER)
def page() -> str:
    _refuse_limited_screen()
    return render_template(
        "login/account.html",
        has_password=bool(management.get(current_user.user_id).password_hash),
        has_sso=single_sign_on.is_open_to(current_user.email),
    )


@blueprint.post("/account")
@requires(Role.VIEWER)
def change_password() -> Response:
    _refuse_limited_screen()
    current, new = request.form.get("current", ""), request.form.get("password", "")
    begin_session(logins.start(management.change_password(current_user.email, current, new, address=client_address())))
    return flash_to("Changed your password, and ended your other logins.", "account.page")


def _join_page(token: str, error: str | None = None) -> str:
    user = management.holder_of_link(token)
    return render_template("login/join.html", user=user, error=error, has_sso=single_sign_on.is_open_to(user.email))


def _refuse_limited_screen() -> None:
    # A view-only browser may autofill the current password, and changing it starts a login with the full role.
    if current_user.is_limited:
        abort(403, "This screen is limited to viewing. Change your password from another login.")
