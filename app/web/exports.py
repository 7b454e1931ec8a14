"""Downloads of the list that a page shows, with the same filters."""

from flask import Blueprint, Response, stream_with_context

from app.rules.roles import Role
from app.services import exports
from app.services.exports import Format
from app.web import arguments, documents, feed
from app.web.access import requires
from app.web.replies import download

blueprint = Blueprint("exports", __name__)


@blueprint.get("/exports/<any(documents, events):what>.<any(csv, jsonl):extension>")
@requires(Role.VIEWER)
def export(what: str, extension: str) -> Response:
    form = Format(extension)
    if what == "documents":
        chunks = exports.of_documents(arguments.text("q"), documents.requested_filter(), form)
    else:
        chunks = exports.of_events(feed.requested_filter(), form)
    return download(stream_with_context(chunks), f"{what}.{form}", form.mimetype)
