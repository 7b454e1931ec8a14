"""The banners above every page: a restore from backup, a missing or wrong key, a backlog, and open incidents."""

from flask import render_template
from markupsafe import Markup
from werkzeug import Response

from app.core import restore_pause
from app.core.rules.roles import Role
from app.documents import projector
from app.errors import UnchangedError
from app.operations import key_check
from app.web import query_args
from app.web.access import AdminBlueprint, has_role, requires
from app.web.responses import flash_back

blueprint = AdminBlueprint("banners", __name__)
blueprint.add_app_template_global(projector.behind_since)


@blueprint.app_template_global()
def banners(*, on_alerts: bool) -> Markup:
    notice = restore_pause.NOTICE if restore_pause.is_paused() else ""
    key_problem = has_role(Role.ADMIN) and key_check.cached_problem()
    return Markup(render_template("layout/_banners.html", notice=notice, key_problem=key_problem, on_alerts=on_alerts))


@blueprint.get("/banners")
@requires(Role.VIEWER)
def poll() -> str:
    return banners(on_alerts=bool(query_args.text("on_alerts")))


@blueprint.post("/settings/resume")
def resume() -> Response:
    if not restore_pause.is_paused():
        raise UnchangedError("Nothing changed: sending was already resumed.")
    restore_pause.resume()
    if key_check.lost_secrets():
        return flash_back(
            "Resumed, but whatever needs a lost secret stays off until you enter it again.", tone="warning"
        )
    return flash_back("Resumed notifications, the heartbeat and forwarding.")
