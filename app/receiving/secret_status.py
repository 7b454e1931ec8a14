"""The displayable details of a webhook's secrets: fingerprints and dates, never values."""

from datetime import datetime
from typing import NamedTuple

from app.core.context import settings, vault
from app.core.store.transactions import reader
from app.events.store.events import secret_uses
from app.events.store.webhooks import Webhook
from app.receiving.endpoint_cache import usable_secrets


class SecretLine(NamedTuple):
    # None for a secret from the environment, which cannot be changed here.
    id: int | None
    fingerprint: str
    created_at: datetime | None
    retired_at: datetime | None
    last_verified_at: datetime | None
    # False if the secret was encrypted with a different key.
    readable: bool = True

    @property
    def is_usable(self) -> bool:
        return self.readable and not self.retired_at


def of_webhook(webhook: Webhook) -> list[SecretLine]:
    used: dict[str, datetime] = {}
    for use in secret_uses(reader()):
        if use.webhook_id == webhook.id:
            used[use.fingerprint] = max(use.last_at, used.get(use.fingerprint, use.last_at))
    from_environment = [vault().secret(value).fingerprint for value in settings().webhook_secrets]
    return [SecretLine(None, one, None, None, used.get(one)) for one in from_environment if webhook.is_default] + [
        SecretLine(
            secret.id,
            secret.fingerprint,
            secret.created_at,
            secret.retired_at,
            used.get(secret.fingerprint),
            readable=not secret.ciphertext or vault().decrypt(secret.ciphertext) is not None,
        )
        for secret in webhook.secrets
    ]


def has_secret(webhook: Webhook) -> bool:
    return any(usable_secrets(webhook))
