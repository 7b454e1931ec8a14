"""Cookies, CSRF protection and security headers."""

from flask import Flask, Response, current_app, request
from flask.sessions import SecureCookieSessionInterface
from flask_wtf import CSRFProtect

from app.core.context import settings
from app.users.logins import LOGIN_LIFETIME

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
}


def is_https() -> bool:
    return request.is_secure or settings().signwatch_public_url.startswith("https:")


class _Sessions(SecureCookieSessionInterface):
    def get_cookie_secure(self, app: Flask) -> bool:
        return is_https()

    def get_cookie_path(self, app: Flask) -> str:
        return request.script_root or "/"


def init_app(app: Flask) -> None:
    app.session_interface = _Sessions()
    app.config.update(
        # Browsers share cookies across ports, and the demo may run beside a real instance.
        SESSION_COOKIE_NAME=f"signwatch_{app.extensions['vault'].derive('cookie name')[:3].hex()}",
        SESSION_COOKIE_SAMESITE="Lax",
        # The login's database row decides expiry. Refreshing the cookie in a poll could overwrite a newer login.
        PERMANENT_SESSION_LIFETIME=LOGIN_LIFETIME * 26,
        SESSION_REFRESH_EACH_REQUEST=False,
        MAX_CONTENT_LENGTH=256 * 1024,
        WTF_CSRF_CHECK_DEFAULT=False,
        # A form in a tab that has been open all day must still work.
        WTF_CSRF_TIME_LIMIT=None,
        # Strict mode compares the referrer with the Host header, which many proxies rewrite. The token suffices.
        WTF_CSRF_SSL_STRICT=False,
    )
    csrf = CSRFProtect(app)

    @app.before_request
    def check_csrf() -> None:
        view = current_app.view_functions.get(request.endpoint or "")
        # Views that take a bearer token are exempt, because a browser never sends one automatically.
        if view and not hasattr(view, "token_role"):
            csrf.protect()

    app.after_request(_add_headers)


def _add_headers(response: Response) -> Response:
    response.headers.update(_HEADERS)
    if is_https():
        response.headers["Strict-Transport-Security"] = "max-age=31536000"
    is_versioned = request.endpoint == "static" and "v" in request.args
    response.headers["Cache-Control"] = "public, max-age=31536000, immutable" if is_versioned else "no-store"
    return response
