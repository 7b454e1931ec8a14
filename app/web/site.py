"""Mounts the pages."""

from flask import Flask
from htmx_flask import Htmx
from werkzeug.routing import IntegerConverter

from app.web import (
    access,
    account,
    alerts,
    api_settings,
    audit,
    banners,
    channels,
    documents,
    erasure,
    errors,
    events,
    exports,
    feed,
    formatting,
    forwarding,
    healthz,
    login,
    overview,
    reconciliation,
    rejections,
    retention,
    security,
    setup,
    single_sign_on,
    subjects,
    time_zone,
    tokens,
    users,
    webhooks,
)

_PAGES = (
    login,
    setup,
    feed,
    documents,
    events,
    alerts,
    rejections,
    reconciliation,
    webhooks,
    api_settings,
    channels,
    healthz,
    overview,
    subjects,
    exports,
    time_zone,
    forwarding,
    account,
    users,
    single_sign_on,
    tokens,
    retention,
    erasure,
    audit,
    banners,
)


class _RowId(IntegerConverter):
    """Anything longer overflows a database integer."""

    regex = r"[0-9]{1,18}"


def register_pages(app: Flask) -> None:
    Htmx(app)
    app.url_map.converters["int"] = _RowId
    app.url_map.strict_slashes = False
    access.init_app(app)
    security.init_app(app)
    errors.init_app(app)
    formatting.init_app(app)
    for page in _PAGES:
        app.register_blueprint(page.blueprint)
