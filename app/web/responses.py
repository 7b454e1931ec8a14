"""Response helpers for pages: redirects, flash messages and downloads."""

import re
from collections.abc import Iterator
from typing import Literal
from urllib.parse import urlsplit

import flask
from anyascii import anyascii
from flask import flash, get_flashed_messages, redirect, render_template, url_for
from htmx_flask import make_response, request
from werkzeug import Response
from werkzeug.utils import secure_filename

from app.core.context import settings

Tone = Literal["good", "neutral", "warning", "bad"]

# Browsers read `//host` and `/\host` as other sites, and skip control characters while doing so.
_OWN_PATH = re.compile(r"/(?![/\\])[^\x00-\x1f\x7f]*")


def redirect_to(url: str) -> Response:
    """Redirects the whole page. htmx gets `HX-Redirect`, because it would swap a 303's target into a fragment."""
    response: Response = make_response("", redirect=url) if request.htmx else redirect(url, 303)
    return response


def flash_to(message: str, endpoint: str, *, tone: Tone = "good", **values: str | int | None) -> Response:
    return flash_at(url_for(endpoint, **values), message, tone)  # type: ignore[arg-type]


def flash_back(message: str, *, tone: Tone = "good") -> Response:
    """Loads the referring page again, with the message."""
    return flash_at(local_path(request.referrer), message, tone)


def show_result(message: str, *, tone: Tone = "good") -> Response:
    """Shows the message in the form and keeps what is typed there. For a test, which changes nothing on the page."""
    if request.htmx:
        return flask.make_response(render_template("layout/_result.html", message=message, tone=tone))
    return flash_back(message, tone=tone)


def flash_at(url: str, message: str, tone: Tone = "good") -> Response:
    # Drops any message that no page has shown yet, so that it cannot appear beside this one.
    get_flashed_messages()
    flash(message, tone)
    return redirect_to(url)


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
