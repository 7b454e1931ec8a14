"""Mounts the JSON API."""

from flask import Flask, current_app, g, request

from app.api import audit, destinations, documents, events, exports, incidents, webhooks  # noqa: F401 (importing them declares their routes)
from app.api.base import blueprint, check_token, description
from app.api.metrics import scrape
from app.core.context import set_actor


def register_api(app: Flask) -> None:
    app.register_blueprint(blueprint)
    app.before_request(_guard)
    app.add_url_rule("/api/v1/openapi.json", "openapi", description)
    app.add_url_rule("/metrics", "metrics", scrape)


def _guard() -> None:
    if role := getattr(current_app.view_functions.get(request.endpoint or ""), "token_role", None):
        check_token(role)
        set_actor(f"token “{g.token.name}”")
