from contextlib import suppress
from datetime import UTC, datetime

from flask import Blueprint, render_template, request, session, url_for
from flask.typing import ResponseReturnValue
from flask_login import current_user, login_user
from flask_wtf.csrf import CSRFError
from werkzeug import Response

from app.boldsign.addresses import plain_address
from app.core.rules.roles import Role
from app.errors import InputError, NotFoundError
from app.operations import demo
from app.users import logins, management, single_sign_on
from app.users.rules.addresses import one_address
from app.users.throttle import ThrottledError
from app.web.access import CurrentUser, public, requires
from app.web.errors import http_error
from app.web.responses import flash_at, local_path, redirect_to

blueprint = Blueprint("login", __name__)
_LIMITED_AT = "limited_at"
_WAYS_IN = ("login.submit", "account.join", "setup.welcome")


@blueprint.get("/login")
@public
def form() -> ResponseReturnValue:
    return redirect_to(local_path(request.args.get("next"))) if current_user.is_authenticated else login_page()


@blueprint.post("/login")
@public
def submit() -> ResponseReturnValue:
    try:
        session_user = logins.log_in(
            request.form.get("email", ""), request.form.get("password", ""), address=client_address()
        )
    except InputError as error:
        return login_page(str(error)), 429 if isinstance(error, ThrottledError) else 401
    begin_session(session_user)
    return redirect_to(local_path(request.args.get("next")))


@blueprint.get("/demo/<token>")
@public
def enter_demo(token: str) -> ResponseReturnValue:
    begin_session(demo.session_for(token))
    return redirect_to(url_for("feed.page"))


@blueprint.post("/logout")
@requires(Role.VIEWER)
def log_out() -> ResponseReturnValue:
    if current_user.is_limited and not browser_limited_at():
        # Logins that version 0.1.0 limited to viewing have no `limited_at` in their cookie.
        limit_to_viewer()
    logins.log_out(current_user.id)
    _clear_session()
    return redirect_to(url_for("login.form"))


@blueprint.errorhandler(CSRFError)
def stale_form(error: CSRFError) -> ResponseReturnValue:
    """Logging in replaces the CSRF token, which expires the forms in other tabs and a double click's second half."""
    if not current_user.is_authenticated:
        return http_error(error)
    if request.endpoint == "login.log_out":
        return render_template("login/still_logged_in.html"), 400
    return already_logged_in() if request.endpoint in _WAYS_IN else http_error(error)


def already_logged_in() -> Response:
    message = f"You are already logged in as {current_user.email}."
    return flash_at(local_path(request.args.get("next")), message, "neutral")


def log_in_after_link(error: NotFoundError, email: str | None, next_page: str) -> ResponseReturnValue:
    """Answers a one-time link that no longer works.

    On a double click the browser drops the first reply, with its cookie. The second request has the password that
    the first one set, so it is an ordinary login.
    """
    if email and "password" in request.form:
        with suppress(InputError):
            begin_session(logins.log_in(one_address(email), request.form["password"], address=client_address()))
            return redirect_to(next_page)
    return login_page(str(error)), 404


def login_page(error: str | None = None, *, next_page: str | None = None) -> str:
    return render_template(
        "login/form.html",
        error=error,
        next_page=next_page or request.args.get("next") or None,
        has_no_admin=bool(management.first_admin_token()),
        has_sso=bool(single_sign_on.working()),
    )


def client_address() -> str:
    return plain_address(request.remote_addr or "") or ""


def begin_session(session_user: logins.SessionUser) -> None:
    _clear_session()
    session.permanent = True
    login_user(CurrentUser(session_user))


def limit_to_viewer() -> None:
    session[_LIMITED_AT] = datetime.now(UTC)
    logins.limit_to_viewer(current_user.id, current_user.email)


def browser_limited_at() -> datetime | None:
    return session.get(_LIMITED_AT)


def _clear_session() -> None:
    """Keeps `limited_at`, because the identity provider's cookie outlives a logout and could restore the full role."""
    limited_at = browser_limited_at()
    session.clear()
    if limited_at:
        session.permanent = True
        session[_LIMITED_AT] = limited_at
