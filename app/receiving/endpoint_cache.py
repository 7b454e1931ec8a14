"""Each webhook's path, secrets and guards, kept in memory so that verifying needs no database."""

import logging
import threading
import time
from collections.abc import Iterator
from typing import NamedTuple

from app.boldsign.signature import Secret
from app.core.concurrency import time_limit
from app.core.context import per_app, settings, this_app, vault
from app.core.store.transactions import reader, storage_errors
from app.errors import StorageError
from app.events.store.webhooks import Webhook, all_webhooks
from app.receiving.rules.rejections import Guards

log = logging.getLogger(__name__)

_LOAD_TIMEOUT = 2


class Endpoint(NamedTuple):
    id: int
    name: str
    secrets: tuple[Secret, ...]
    guards: Guards
    header_value: str
    retired: bool


def usable_secrets(webhook: Webhook) -> Iterator[str]:
    """The secrets that verify its deliveries. One that the key cannot decrypt is as good as absent."""
    yield from filter(None, (vault().decrypt(one.ciphertext) for one in webhook.secrets if one.ciphertext))
    if webhook.is_default:
        yield from settings().webhook_secrets


def guards_of(webhook: Webhook) -> Guards:
    return Guards(webhook.max_age_seconds, webhook.boldsign_addresses_only)


def endpoint_of(webhook: Webhook) -> Endpoint:
    return Endpoint(
        webhook.id,
        webhook.name,
        tuple(vault().secret(value) for value in dict.fromkeys(usable_secrets(webhook))),
        guards_of(webhook),
        vault().derive(f"custom header of {webhook.path}")[:16].hex(),
        webhook.retired_at is not None,
    )


def load_endpoints() -> dict[str, Endpoint]:
    with storage_errors():
        return {webhook.path: endpoint_of(webhook) for webhook in all_webhooks(reader())}


class EndpointCache:
    """Endpoints by path. The last loaded copy stays in use while the database is unavailable."""

    def __init__(self) -> None:
        self._app = this_app()
        self._lock = threading.Lock()
        self._tried_at = float("-inf")
        self.by_path: dict[str, Endpoint] | None = None

    def refresh(self, *, if_older_than: float = 0) -> None:
        asked_at = time.monotonic()
        if not self._lock.acquire(timeout=_LOAD_TIMEOUT):
            return
        try:
            if asked_at - self._tried_at >= if_older_than:
                self._tried_at = time.monotonic()
                with self._app.app_context(), time_limit(_LOAD_TIMEOUT):
                    self.by_path = load_endpoints()
        except (StorageError, TimeoutError) as error:
            log.debug("Keeping the webhooks that were last read: %s", error)
        finally:
            self._lock.release()


endpoint_cache = per_app(EndpointCache)
