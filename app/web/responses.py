"""Response helpers for pages: redirects, flash messages and downloads."""

import re
from collections.abc import Iterator
from urllib.parse import urlsplit

import flask
from anyascii import anyascii
from flask import flash, redirect, url_for
from htmx_flask import make_response, request
from werkzeug import Response
from werkzeug.utils import secure_filename

from app.core.context import settings

# Browsers read `//host` and `/\host` as other sites, and skip control characters while doing so.
_OWN_PATH = re.compile(r"/(?![/\\])[^\x00-\x1f\x7f]*")


def redirect_to(url: str) -> Response:
    """Redirects the whole page. htmx gets `HX-Redirect`, because it would swap a 303's target into a fragment."""
    response: Response = make_response("", redirect=url) if request.htmx else redirect(url, 303)
    return response


def flash_to(message: str, endpoint: str, **values: str | int | None) -> Response:
    flash(message)
    return redirect_to(url_for(endpoint, **values))  # type: ignore[arg-type]


def flash_back(message: str, *, tone: str = "good") -> Response:
    """Flashes the message and redirects to the referring page."""
    flash(message, tone)
    return redirect_to(local_path(request.referrer))


def local_path(url: str | None) -> str:
    """The path and query of a URL, never another site; the front page if there is none."""
    try:
        path = urlsplit(url or "")._replace(scheme="", netloc="", fragment="").geturl()
    except ValueError:
        path = ""
    return path if _OWN_PATH.fullmatch(path) else url_for("feed.page")


def no_content() -> Response:
    return Response(status=204)


def download(
    body: bytes | Iterator[bytes], filename: str, mimetype: str = "application/octet-stream"
) -> flask.Response:
    response = flask.Response(body, mimetype=mimetype)
    response.headers.set("Content-Disposition", "attachment", filename=secure_filename(anyascii(filename)))
    return response


def public_url(path: str) -> str:
    """The absolute public URL of a path, for use outside signwatch."""
    return (settings().signwatch_public_url or request.url_root.rstrip("/")) + path
