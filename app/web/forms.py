"""What every form shares: the version of what it showed, and the answer when it changed nothing."""

from flask import Flask, current_app, request
from werkzeug import Response

from app.core import changes, saved_settings
from app.core.context import set_seen_versions
from app.errors import UnchangedError
from app.web.responses import flash_back


def init_app(app: Flask) -> None:
    app.jinja_env.globals.update(version_of=changes.version, settings_version=saved_settings.version)
    app.before_request(_note_version)
    app.register_error_handler(UnchangedError, _unchanged)


def _note_version() -> None:
    # Only pages have a role. Reading a form anywhere else would use up a delivery's body.
    if request.method == "POST" and hasattr(current_app.view_functions.get(request.endpoint or ""), "role"):
        set_seen_versions(request.form.get("version", "").split())


def _unchanged(error: UnchangedError) -> Response:
    # The page is loaded again, because one that offers what is already done is out of date.
    return flash_back(str(error), tone="neutral")
