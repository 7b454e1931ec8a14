from flask import Blueprint, render_template
from werkzeug import Response

from app.core.rules.roles import Role
from app.documents import feed
from app.forwarding import status
from app.web.access import requires
from app.web.responses import download

blueprint = Blueprint("events", __name__)


@blueprint.get("/events/<path:event_id>")
@requires(Role.SUPPORT)
def show(event_id: str) -> str:
    detail = feed.detail(event_id)
    return render_template("events/show.html", detail=detail, forwards=status.of_event(detail.line.event))


@blueprint.get("/events/<path:event_id>/body")
@requires(Role.SUPPORT)
def body(event_id: str) -> Response:
    content, state = feed.download_body(event_id)
    return download(content, f"event-{event_id}{'-edited' if state is feed.BodyState.EDITED else ''}.json")
