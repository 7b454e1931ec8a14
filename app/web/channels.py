"""Settings: notification channels and the heartbeat."""

from flask import render_template, request
from werkzeug import Response

from app.alerting import channels, heartbeat, notifications
from app.alerting.rules.channel_urls import Service
from app.core.rules.validation import choice
from app.errors import SendError
from app.web import query_args
from app.web.access import AdminBlueprint
from app.web.responses import flash_back

blueprint = AdminBlueprint("channels", __name__, url_prefix="/settings/notifications")


@blueprint.get("")
def page() -> str:
    return render_template(
        "settings/notifications.html",
        states=notifications.states(),
        heartbeat=heartbeat.status(),
        services=list(Service),
        service=choice(Service, query_args.text("service") or Service.EMAIL, "The service"),
    )


@blueprint.post("")
def add() -> Response:
    channel = notifications.add_channel(request.form)
    return flash_back(f"Added {channel.name}. It accepted a test message.")


@blueprint.post("/<key>/choices")
def change(key: str) -> Response:
    channels.change(key, request.form.get("minimum", ""), wants_test="wants_test" in request.form)
    return flash_back("Saved the channel.")


@blueprint.post("/<key>/test")
def test(key: str) -> Response:
    try:
        return flash_back(f"{notifications.send_test(key).name} accepted the test message.")
    except SendError as error:
        # The page is loaded again, or the channel would still read "Working" beside the failure.
        return flash_back(str(error), tone="bad")


@blueprint.post("/<key>/remove")
def remove(key: str) -> Response:
    channels.remove(key)
    return flash_back("Removed the channel.")


@blueprint.post("/heartbeat")
def set_heartbeat() -> Response:
    heartbeat.save(request.form.get("url", ""))
    status = heartbeat.status()
    if not status.is_set:
        return flash_back("Switched the heartbeat off.")
    if status.problem:
        return flash_back(f"Saved the heartbeat URL. {status.problem}", tone="warning")
    return flash_back("Saved the heartbeat URL. It answered just now.")
