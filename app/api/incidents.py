from app.alerting import queries
from app.api import schemas
from app.api.base import route
from app.core.rules.roles import Role


@route("/incidents", Role.VIEWER, schemas.IncidentList)
def list_incidents(query: schemas.ListQuery) -> schemas.IncidentList:
    """List incidents, open and past."""
    page = queries.list_incidents(environment=query.environment, cursor=query.cursor, limit=query.limit)
    items = [
        schemas.Incident(
            id=row.id,
            kind=row.kind,
            webhook=webhook,
            environment=row.environment,
            severity=row.severity,
            state=row.state,
            summary=headline,
            cause=row.cause or None,
            remedy=why.remedy,
            opened_at=row.opened_at,
            first_failure_at=row.since,
            retries_end_at=row.retries_end_at,
            disable_at=row.disable_at,
            resolved_at=row.resolved_at,
        )
        for row, webhook, headline, why in page.items
    ]
    return schemas.IncidentList(items=items, next_cursor=page.next_cursor)
