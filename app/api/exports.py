from flask import Response, stream_with_context

from app.api import schemas
from app.api.base import route
from app.core.rules.roles import Role
from app.documents import exports


@route("/exports/documents", Role.VIEWER, streams=True)
def export_documents(query: schemas.DocumentExport) -> Response:
    """Every matching document, as CSV or JSON Lines."""
    return Response(stream_with_context(exports.of_documents(query, query.format)), mimetype=query.format.mimetype)


@route("/exports/events", Role.VIEWER, streams=True)
def export_events(query: schemas.EventExport) -> Response:
    """Every matching event, as CSV or JSON Lines."""
    return Response(stream_with_context(exports.of_events(query, query.format)), mimetype=query.format.mimetype)
