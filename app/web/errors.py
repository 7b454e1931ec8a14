"""Turns every failure into a response that names the cause: a page, an inline form error, or JSON."""

import logging

import sqlalchemy as sa
from flask import Flask, Response, jsonify, make_response, render_template
from flask_login import current_user
from flask_wtf.csrf import CSRFError
from htmx_flask import request
from werkzeug.exceptions import HTTPException

from app.errors import ConflictError, InputError, NotFoundError, SignwatchError, StorageError

log = logging.getLogger(__name__)

_STATUSES = ((NotFoundError, 404), (ConflictError, 409), (InputError, 400))
_TITLES = {
    400: "That did not work",
    409: "This page was out of date",
    403: "Not for your role",
    404: "Not found",
    503: "The database is away",
}
_MESSAGES = {
    404: "There is nothing at this address. Check the link, or search for the document.",
    413: "That is more than any form here takes (256 KB).",
    500: "signwatch hit a fault of its own. The server's log has the details.",
}
_STALE_FORM = (
    "This form has expired, or the browser did not send its cookie. Reload the page and try again. "
    "If SIGNWATCH_PUBLIC_URL is an https address, use that address."
)


def init_app(app: Flask) -> None:
    app.register_error_handler(HTTPException, http_error)
    app.register_error_handler(SignwatchError, _signwatch_error)
    for kind in (sa.exc.OperationalError, sa.exc.InterfaceError, sa.exc.TimeoutError):
        app.register_error_handler(kind, _database_unavailable)


def http_error(error: HTTPException) -> Response:
    status = error.code or 500
    message = _STALE_FORM if isinstance(error, CSRFError) else _MESSAGES.get(status, error.description or "")
    response = _error_response(status, message)
    response.headers.extend(pair for pair in error.get_headers() if pair[0] != "Content-Type")
    return response


def _signwatch_error(error: SignwatchError) -> Response:
    if isinstance(error, StorageError):
        return _database_unavailable(error)
    status = next((status for kind, status in _STATUSES if isinstance(error, kind)), 502)
    return _error_response(status, str(error))


def _database_unavailable(error: Exception) -> Response:
    # The error is only logged: it can name database hosts and users, and the client may not be logged in.
    log.warning("A page could not use the database: %s", str(error).partition("\n")[0])
    return _error_response(503, "The database cannot be used just now. Try again in a moment; the log has the reason.")


def _error_response(status: int, message: str) -> Response:
    if request.path.startswith("/api/") or request.path == "/metrics":
        return make_response(jsonify(error=message), status)
    if request.htmx:
        return make_response(render_template("errors/_line.html", message=message), status)
    title = _TITLES.get(status, "Something went wrong")
    # The full layout needs the database, and a user.
    in_layout = status < 500 and _is_logged_in()
    refused_query = request.args if in_layout and status == 400 and request.method == "GET" else None
    page = render_template(
        "errors/page.html", title=title, message=message, in_layout=in_layout, refused_query=refused_query
    )
    return make_response(page, status)


def _is_logged_in() -> bool:
    try:
        return bool(current_user.is_authenticated)
    except sa.exc.SQLAlchemyError:
        return False
