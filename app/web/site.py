"""Mounts the pages: every module of this package that has a `blueprint`."""

from flask import Flask
from htmx_flask import Htmx
from werkzeug.routing import IntegerConverter
from werkzeug.utils import find_modules, import_string

from app.web import access, errors, formatting, forms, security


class _RowId(IntegerConverter):
    """Matches at most 18 digits, since a longer id could overflow a 64-bit database integer."""

    regex = r"[0-9]{1,18}"


def register_pages(app: Flask) -> None:
    Htmx(app)
    app.url_map.converters["int"] = _RowId
    app.url_map.strict_slashes = False
    access.init_app(app)
    security.init_app(app)
    errors.init_app(app)
    forms.init_app(app)
    formatting.init_app(app)
    for name in find_modules("app.web"):
        if blueprint := getattr(import_string(name), "blueprint", None):
            app.register_blueprint(blueprint)
