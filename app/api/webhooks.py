from app.alerting import webhook_health
from app.api import schemas
from app.api.base import route
from app.boldsign.facts import Environment
from app.core.rules.paging import page_of_list
from app.core.rules.roles import Role
from app.receiving import rejections


@route("/rejections", Role.VIEWER, schemas.RejectionList)
def list_rejections(query: schemas.RejectionQuery) -> schemas.RejectionList:
    """List rejected deliveries."""
    page = rejections.list_rejections(query, cursor=query.cursor, limit=query.limit)
    items = [
        schemas.Rejection(
            id=row.id,
            webhook=webhook,
            cause=row.cause,
            evidence=row.evidence,
            environment=row.environment,
            attempts=row.attempts,
            first_at=row.first_at,
            last_at=row.last_at,
            address=row.address,
            event_id=row.event_id,
            recovered=row.recovered_at is not None,
        )
        for row, webhook in page.items
    ]
    return schemas.RejectionList(items=items, next_cursor=page.next_cursor)


@route("/webhooks", Role.VIEWER, schemas.WebhookList)
def list_webhooks(query: schemas.ListQuery) -> schemas.WebhookList:
    """List webhooks with their health."""
    everything = webhook_health.of_webhooks()
    page = page_of_list(everything, lambda one: one.webhook.id, cursor=query.cursor, limit=query.limit)
    items = []
    for webhook, live, test in page.items:
        shown = test if query.environment is Environment.TEST else live
        items.append(
            schemas.Webhook(
                name=webhook.name,
                state=shown.state,
                last_verified_at=shown.last_verified_at,
                retired=webhook.retired_at is not None,
            )
        )
    return schemas.WebhookList(items=items, next_cursor=page.next_cursor)
