from app.alerting import queries
from app.api import schemas
from app.api.base import route
from app.core.rules.roles import Role


@route("/incidents", Role.VIEWER, schemas.IncidentList)
def list_incidents(query: schemas.ListQuery) -> schemas.IncidentList:
    """List incidents, open and past."""
    page = queries.list_incidents(environment=query.environment, cursor=query.cursor, limit=query.limit)
    items = [
        schemas.Incident.of(
            row,
            webhook=webhook,
            summary=headline,
            cause=row.cause or None,
            remedy=why.remedy,
            first_failure_at=row.since,
        )
        for row, webhook, headline, why in page.items
    ]
    return schemas.IncidentList(items=items, next_cursor=page.next_cursor)
