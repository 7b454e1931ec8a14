from datetime import UTC, datetime

from flask import Blueprint, render_template, request, session, url_for
from flask.typing import ResponseReturnValue
from flask_login import current_user, login_user

from app.boldsign.addresses import plain_address
from app.core.rules.roles import Role
from app.errors import InputError
from app.operations import demo
from app.users import logins, management, single_sign_on
from app.web.access import CurrentUser, public, requires
from app.web.responses import local_path, redirect_to

blueprint = Blueprint("login", __name__)
_LIMITED_AT = "limited_at"


@blueprint.get("/login")
@public
def form() -> ResponseReturnValue:
    return redirect_to(local_path(request.args.get("next"))) if current_user.is_authenticated else _page()


@blueprint.post("/login")
@public
def submit() -> ResponseReturnValue:
    try:
        session_user = logins.log_in(
            request.form.get("email", ""), request.form.get("password", ""), address=client_address()
        )
    except InputError as error:
        return _page(str(error)), 429 if isinstance(error, logins.ThrottledError) else 401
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


def _page(error: str | None = None) -> str:
    return render_template(
        "login/form.html",
        error=error,
        has_no_admin=bool(management.first_admin_token()),
        has_sso=single_sign_on.is_configured(),
    )
