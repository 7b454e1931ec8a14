"""Login and role checks for pages. A view that is not public and declares no role is denied to everyone."""

from collections.abc import Callable
from typing import Any, TypeVar

from flask import Blueprint, Flask, abort, current_app, url_for
from flask.typing import ResponseReturnValue
from flask_login import LoginManager, UserMixin, current_user
from htmx_flask import request

from app.core.context import set_actor
from app.core.rules.roles import Role
from app.users import logins
from app.web.responses import flash_at, local_path, redirect_to

View = TypeVar("View", bound=Callable[..., Any])


class CurrentUser(UserMixin):  # type: ignore[misc]
    def __init__(self, session_user: logins.SessionUser) -> None:
        self.id = session_user.token
        self.user_id = session_user.user_id
        self.email = session_user.email
        self.role = session_user.role
        self.is_limited = session_user.is_limited


def init_app(app: Flask) -> None:
    manager = LoginManager(app, add_context_processor=False)
    # Session protection ties a login to an IP address, which changes often on a phone or a VPN.
    manager.session_protection = None
    manager.user_loader(_load_user)
    app.before_request(_check_access)
    app.jinja_env.globals.update(has_role=has_role, current_user=current_user)


def requires(role: Role) -> Callable[[View], View]:
    def decorate(view: View) -> View:
        view.role = role  # type: ignore[attr-defined]
        return view

    return decorate


class AdminBlueprint(Blueprint):
    """A blueprint whose views need the admin role, unless decorated with `requires` or `public`."""

    def add_url_rule(
        self, rule: str, endpoint: str | None = None, view_func: Any = None, *more: Any, **options: Any
    ) -> None:
        if not hasattr(view_func, "role") and not hasattr(view_func, "is_public"):
            requires(Role.ADMIN)(view_func)
        super().add_url_rule(rule, endpoint, view_func, *more, **options)


def public(view: View) -> View:
    view.is_public = True  # type: ignore[attr-defined]
    return view


def has_role(role: str) -> bool:
    return bool(current_user.is_authenticated and current_user.role.covers(Role(role)))


def _load_user(token: str) -> CurrentUser | None:
    session_user = logins.find(token)
    return CurrentUser(session_user) if session_user else None


def _check_access() -> ResponseReturnValue | None:
    view = current_app.view_functions.get(request.endpoint or "")
    if view is None or request.endpoint == "static" or hasattr(view, "is_public") or hasattr(view, "token_role"):
        return None
    if not current_user.is_authenticated:
        return _to_login()
    role = getattr(view, "role", None)
    if role is None or not has_role(role):
        abort(403, f"This needs the {role} role, and yours is {current_user.role}. An admin can change that.")
    set_actor(current_user.email)
    return None


def _to_login() -> ResponseReturnValue:
    url = url_for("login.form", next=_page_to_return_to())
    if request.method != "POST":
        return redirect_to(url)
    if request.endpoint == "login.log_out":
        return flash_at(url, "You were already logged out.", "neutral")
    return flash_at(url, "Your login had ended, so that was not done. Log in and try again.", "warning")


def _page_to_return_to() -> str | None:
    if request.htmx:
        # After login, return to the page that contains the fragment.
        return local_path(request.htmx.current_url)
    return request.script_root + request.full_path.rstrip("?") if request.method == "GET" else None
