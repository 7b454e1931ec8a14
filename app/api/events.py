from flask import Response

from app.api import schemas
from app.api.base import route
from app.core.rules.roles import Role
from app.documents import feed


@route("/events", Role.VIEWER, schemas.EventList)
def list_events(query: schemas.EventQuery) -> schemas.EventList:
    """List events, the last to arrive first."""
    page = feed.list_events(query, cursor=query.cursor, limit=query.limit)
    counts = feed.delivery_counts(page.items)
    items = [schemas.Event.of(row, id=row.boldsign_id, deliveries=counts.get(row.id, 0)) for row in page.items]
    return schemas.EventList(items=items, next_cursor=page.next_cursor)


@route("/events/<path:event_id>/body", Role.SUPPORT)
def event_body(event_id: str) -> Response:
    """The exact bytes received, unless `X-Signwatch-Body` says `edited`. Needs the support role."""
    body, state = feed.download_body(event_id)
    return Response(body, mimetype="application/octet-stream", headers={"X-Signwatch-Body": state})
