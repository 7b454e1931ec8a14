"""The demo's control panel, with the documents API beside it on the same port."""

from collections.abc import Callable
from datetime import UTC, datetime
from typing import Protocol

from flask import Flask, abort, redirect, render_template, request, url_for
from werkzeug import Response

from app.simulator.account import Account
from app.simulator.api.server import PREFIX, DocumentsApi
from app.simulator.webhook import Webhook

_RECENT_ATTEMPTS = 9


class Controls(Protocol):
    account: Account
    api: DocumentsApi
    webhook: Webhook
    signwatch_url: str

    def send_event(self) -> None: ...
    def send_junk(self) -> None: ...
    def roll_secret(self, *, overlap: bool) -> None: ...
    def set_dropping(self, dropping: bool) -> None: ...


def _is_cross_origin() -> bool:
    own = request.host_url.rstrip("/")
    site = request.headers.get("Sec-Fetch-Site", "same-origin")
    return site != "same-origin" or request.headers.get("Origin", own) != own


def create_panel(demo: Controls) -> Flask:
    app = Flask(__name__, static_folder=None)
    # The page shows the secret, so another site's name that resolves to this machine must not reach it.
    app.config["TRUSTED_HOSTS"] = ["127.0.0.1", "localhost"]
    buttons: dict[str, Callable[[], None]] = {
        "roll": lambda: demo.roll_secret(overlap=False),
        "roll-with-overlap": lambda: demo.roll_secret(overlap=True),
        "drop": lambda: demo.set_dropping(True),
        "stop-dropping": lambda: demo.set_dropping(False),
        "junk": demo.send_junk,
        "event": demo.send_event,
        "enable": demo.webhook.enable,
    }

    @app.template_filter()
    def utc(time: int, pattern: str) -> str:
        return datetime.fromtimestamp(time, UTC).strftime(pattern)

    @app.get("/")
    def show() -> tuple[str, dict[str, str]]:
        with demo.account.lock:
            page = render_template(
                "panel.html",
                webhook=demo.webhook,
                attempts=demo.webhook.attempts[-_RECENT_ATTEMPTS:][::-1],
                documents=demo.account.documents,
                signwatch_url=demo.signwatch_url,
                done=request.args.get("done"),
            )
        return page, {"Cache-Control": "no-store", "X-Frame-Options": "DENY"}

    @app.post("/do/<button>")
    def press(button: str) -> Response:
        if _is_cross_origin():
            abort(403)
        if button not in buttons:
            abort(404)
        buttons[button]()
        return redirect(url_for("show", done=button), 303)

    @app.get(f"{PREFIX}<endpoint>")
    def api(endpoint: str) -> Response:
        return Response.from_app(demo.api, request.environ)

    return app
