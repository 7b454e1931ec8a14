"""Downloads of the list that a page shows, with the same filters."""

from flask import Blueprint, Response, stream_with_context

from app.core.rules.roles import Role
from app.documents import exports
from app.documents.exports import ExportFormat
from app.web import documents, feed
from app.web.access import requires
from app.web.responses import download

blueprint = Blueprint("exports", __name__)


@blueprint.get("/exports/<any(documents, events):what>.<any(csv, jsonl):extension>")
@requires(Role.VIEWER)
def export(what: str, extension: str) -> Response:
    file_format = ExportFormat(extension)
    if what == "documents":
        chunks = exports.of_documents(documents.requested_filter(), file_format)
    else:
        chunks = exports.of_events(feed.requested_filter(), file_format)
    return download(stream_with_context(chunks), f"{what}.{file_format}", file_format.mimetype)
