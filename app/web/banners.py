"""Banners shown after a restore from backup, and when the encryption key is missing or wrong."""

from werkzeug import Response

from app.core import restore_pause
from app.operations import key_check
from app.web.access import AdminBlueprint
from app.web.responses import flash_back

blueprint = AdminBlueprint("restored", __name__)
blueprint.add_app_template_global(key_check.cached_problem, "key_problem")


@blueprint.app_template_global()
def restore_notice() -> str:
    return restore_pause.NOTICE if restore_pause.is_paused() else ""


@blueprint.post("/settings/resume")
def resume() -> Response:
    restore_pause.resume()
    return flash_back("Resumed notifications, the heartbeat and forwarding.")
