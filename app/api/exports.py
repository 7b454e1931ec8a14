from datetime import UTC, datetime

from flask import Response, stream_with_context

from app.api import schemas
from app.api.base import route
from app.core.rules.roles import Role
from app.documents import exports, feed, queries


@route("/exports/documents", Role.VIEWER, streams=True)
def export_documents(query: schemas.DocumentExport) -> Response:
    """Every matching document, as CSV or JSON Lines."""
    wanted = queries.document_filter(query.model_dump(), query.environment, now=datetime.now(UTC))
    return Response(
        stream_with_context(exports.of_documents(query.q, wanted, query.format)), mimetype=query.format.mimetype
    )


@route("/exports/events", Role.VIEWER, streams=True)
def export_events(query: schemas.EventExport) -> Response:
    """Every matching event, as CSV or JSON Lines."""
    wanted = feed.event_filter(
        environment=query.environment, type_name=query.type.strip(), document_id=query.document_id or None
    )
    return Response(stream_with_context(exports.of_events(wanted, query.format)), mimetype=query.format.mimetype)
