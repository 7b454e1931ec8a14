"""Settings: notification channels and the heartbeat."""

from flask import render_template, request
from werkzeug import Response

from app.alerting import channels, heartbeat, notifications
from app.web.access import AdminBlueprint
from app.web.responses import flash_back

blueprint = AdminBlueprint("channels", __name__, url_prefix="/settings/notifications")


@blueprint.get("")
def page() -> str:
    return render_template("settings/notifications.html", states=notifications.states(), heartbeat=heartbeat.status())


@blueprint.post("")
def add() -> Response:
    typed = (request.form.get(name, "") for name in ("name", "url", "minimum"))
    channel = channels.add(*typed, wants_test="wants_test" in request.form)
    return flash_back(f"Added {channel.name}. Send it a test to be sure.")


@blueprint.post("/<key>/choices")
def change(key: str) -> Response:
    channels.change(key, request.form.get("minimum", ""), wants_test="wants_test" in request.form)
    return flash_back("Saved the channel.")


@blueprint.post("/<key>/test")
def test(key: str) -> Response:
    return flash_back(f"{notifications.send_test(key).name} accepted the test message.")


@blueprint.post("/<key>/remove")
def remove(key: str) -> Response:
    channels.remove(key)
    return flash_back("Removed the channel.")


@blueprint.post("/heartbeat")
def set_heartbeat() -> Response:
    heartbeat.save(request.form.get("url", ""))
    return flash_back("Saved the heartbeat URL." if heartbeat.status().is_set else "Switched the heartbeat off.")
