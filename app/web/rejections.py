"""The log of refused deliveries."""

from flask import Blueprint, render_template
from werkzeug import Response

from app.rules.filters import RejectionFilter
from app.rules.rejections import Evidence
from app.rules.roles import Role
from app.services import rejections
from app.web import arguments
from app.web.access import may, requires
from app.web.replies import download

blueprint = Blueprint("rejections", __name__)

PAGE_SIZE = 50


@blueprint.get("/rejections")
@requires(Role.VIEWER)
def page() -> str:
    found = rejections.list_rejections(
        RejectionFilter(tuple(Evidence)), cursor=arguments.text("cursor"), limit=PAGE_SIZE
    )
    return render_template("rejections/page.html", found=found)


@blueprint.get("/rejections/<int:rejection_id>")
@requires(Role.VIEWER)
def show(rejection_id: int) -> str:
    rejection, webhook = rejections.find(rejection_id)
    held = rejections.held_body(rejection_id) if may(Role.ADMIN) else None
    return render_template("rejections/show.html", rejection=rejection, webhook=webhook, body=held)


@blueprint.get("/rejections/<int:rejection_id>/body")
@requires(Role.ADMIN)
def body(rejection_id: int) -> Response:
    rejections.find(rejection_id)
    return download(rejections.held_body(rejection_id), f"rejection-{rejection_id}.txt")
