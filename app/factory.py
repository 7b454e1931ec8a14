from urllib.parse import urlsplit

from flask import Flask
from werkzeug.middleware.proxy_fix import ProxyFix

from app import paths
from app.api.routes import register_api
from app.config import Settings, load_settings
from app.core import clock
from app.core.context import background_context, disconnect
from app.core.rules.access import AccessMode
from app.jobs import Jobs
from app.operations import key_check
from app.operations.bootstrap import install
from app.receiver import Receiver
from app.sub_path import SubPath
from app.web.site import register_pages


def create_app(settings: Settings | None = None) -> Flask:
    """Builds the app and migrates the database. The server starts the jobs after it has forked."""
    settings = settings or load_settings()
    app = Flask("signwatch", template_folder=paths.TEMPLATES, static_folder=paths.STATIC)
    # Logging is not set up yet, so notices are collected for the server to log once it has started.
    notices = app.extensions["start_notices"] = []
    install(app, settings, AccessMode.SERVE, notices.append)
    with background_context(app):
        clock.observe(notices.append)
        key_check.record_servers_key()
        disconnect()
    register_pages(app)
    register_api(app)
    Jobs(app)
    app.wsgi_app = Receiver(app, app.wsgi_app)  # type: ignore[method-assign]
    if prefix := urlsplit(settings.signwatch_public_url).path:
        app.wsgi_app = SubPath(app.wsgi_app, prefix)  # type: ignore[method-assign]
    if proxies := settings.signwatch_trusted_proxies:
        # Each proxy adds to X-Forwarded-For, but the other headers hold one value however many there are.
        app.wsgi_app = ProxyFix(app.wsgi_app, x_for=proxies, x_proto=1, x_host=1, x_prefix=1)  # type: ignore[method-assign]
    return app
