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
    items = [schemas.Rejection.of(row, webhook=name, recovered=bool(row.recovered_at)) for row, name in page.items]
    return schemas.RejectionList(items=items, next_cursor=page.next_cursor)


@route("/webhooks", Role.VIEWER, schemas.WebhookList)
def list_webhooks(query: schemas.ListQuery) -> schemas.WebhookList:
    """List webhooks with their health."""
    everything = webhook_health.of_webhooks()
    page = page_of_list(everything, lambda one: one.webhook.id, cursor=query.cursor, limit=query.limit)
    is_test = query.environment is Environment.TEST
    items = [
        schemas.Webhook.of(test if is_test else live, name=webhook.name, retired=bool(webhook.retired_at))
        for webhook, live, test in page.items
    ]
    return schemas.WebhookList(items=items, next_cursor=page.next_cursor)
