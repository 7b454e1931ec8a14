"""The server's side of static/js/live.js, which sends the version of its page's assets with every poll."""

import zlib
from functools import cache

from flask import Blueprint, request
from htmx_flask import make_response
from werkzeug import Response

from app import paths

blueprint = Blueprint("polling", __name__)

_HEADER = "X-Poll"


@blueprint.app_template_global()
def is_poll() -> bool:
    return _HEADER in request.headers


@blueprint.app_template_global()
@cache
def assets_version() -> str:
    files = sorted(path for path in paths.STATIC.rglob("*") if path.is_file())
    return f"{zlib.crc32(b''.join(path.read_bytes() for path in files)):08x}"


@blueprint.before_app_request
def reload_after_upgrade() -> Response | None:
    """New markup may not work with the scripts and styles that an open tab has."""
    is_outdated = is_poll() and request.headers[_HEADER] != assets_version()
    return make_response("", refresh=True) if is_outdated else None
