"""The banners of a restored copy and of a lost key."""

from flask import Blueprint
from werkzeug import Response

from app.rules.roles import Role
from app.services import key_check, restored
from app.web.access import requires
from app.web.replies import done_here

blueprint = Blueprint("restored", __name__)
blueprint.add_app_template_global(key_check.known_problem, "key_problem")


@blueprint.app_template_global()
def restore_notice() -> str:
    return restored.NOTICE if restored.is_paused() else ""


@blueprint.post("/settings/resume")
@requires(Role.ADMIN)
def resume() -> Response:
    restored.resume()
    return done_here("Resumed notifications, the heartbeat and forwarding.")
