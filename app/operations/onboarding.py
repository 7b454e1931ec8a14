"""The checklist for setting up a webhook in BoldSign."""

from datetime import datetime
from typing import NamedTuple

from app.core.store.transactions import reader
from app.events.store.events import all_streams, last_verified
from app.events.store.webhooks import Webhook
from app.receiving import webhooks
from app.receiving.endpoint_cache import endpoint_of
from app.receiving.rules.filters import RejectionFilter
from app.receiving.store.rejections import Rejection, newest_rejections
from app.reconciliation import api_settings, key_trial


class Checklist(NamedTuple):
    webhook: Webhook
    header_value: str
    has_secret: bool
    has_api_key: bool
    api_key_has_worked: bool
    last_verified_at: datetime | None
    # Whether any event is stored. A recovered one counts, though BoldSign got no 200 for it.
    has_event: bool
    # The latest rejection, if it is unrecovered and no delivery has verified yet.
    refused: Rejection | None

    @property
    def reached(self) -> bool:
        return bool(self.webhook.verify_clicked_at or self.has_event)


def checklist(webhook_id: int) -> Checklist:
    webhook = webhooks.get(webhook_id)
    endpoint = endpoint_of(webhook)
    verified = [at for (owner, _), at in last_verified(reader()).items() if owner == webhook.id]
    filters = RejectionFilter(webhook=webhook.id, noise=False)
    latest = [] if verified else newest_rejections(reader(), filters, cursor=None, limit=1).items
    return Checklist(
        webhook,
        endpoint.header_value,
        bool(endpoint.secrets),
        api_settings.is_configured(),
        key_trial.has_worked(),
        max(verified, default=None),
        any(stream.webhook_id == webhook.id for stream in all_streams(reader())),
        next((rejection for rejection in latest if not rejection.recovered_at), None),
    )
