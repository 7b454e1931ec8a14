"""Mounts the JSON API."""

from flask import Flask, current_app, request

from app.api import destinations, documents, events, exports, health, incidents  # noqa: F401 (importing them declares their routes)
from app.api.base import blueprint, check_token, description


def register_api(app: Flask) -> None:
    app.register_blueprint(blueprint)
    app.before_request(_guard)
    app.add_url_rule("/api/v1/openapi.json", "openapi", description)


def _guard() -> None:
    if role := getattr(current_app.view_functions.get(request.endpoint or ""), "token_role", None):
        check_token(role)
