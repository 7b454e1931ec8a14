"""Adding, changing and testing destinations."""

import json
import uuid
from collections.abc import Collection
from datetime import UTC, datetime
from typing import NamedTuple
from urllib.parse import urlsplit

from app.boldsign.event_types import VERIFICATION
from app.boldsign.signature import Secret
from app.core import audit
from app.core.context import settings, vault
from app.core.rules.audit import Action
from app.core.rules.validation import choice
from app.core.store import counters
from app.core.store.counters import Key
from app.core.store.transactions import reader, write_transaction
from app.documents import feed
from app.errors import InputError, NotFoundError, SignwatchError
from app.events.store.events import last_delivery_id
from app.forwarding.clients.destination import forwarder
from app.forwarding.rules.destinations import check_target
from app.forwarding.rules.settings import DestinationSettings
from app.forwarding.store import queue
from app.forwarding.store.destinations import Destination, all_destinations
from app.receiving import webhooks
from app.receiving.endpoint_cache import load_endpoints
from app.urls import origin_of, parse_url


class Credentials(NamedTuple):
    url: str
    headers: dict[str, str]
    secret: str


def get(destination_id: int) -> Destination:
    if destination := reader().get(Destination, destination_id, populate_existing=True):
        return destination
    raise NotFoundError("There is no such destination.")


def credentials_of(destination: Destination) -> Credentials | None:
    text = vault().decrypt(destination.sealed)
    return Credentials(*json.loads(text)) if text else None


def save(given: DestinationSettings, *, destination_id: int | None = None) -> Destination:
    """Adds or changes a destination. A new one gets only later deliveries; earlier events can be replayed to it."""
    old = (credentials_of(get(destination_id)) if destination_id else None) or Credentials("", {}, "")
    tokens = [one.token for one in webhooks.list_webhooks() if one.token]
    url = checked_url(given.url.strip() or old.url, own_origins=_own_origins(), own_tokens=tokens)
    headers = _kept_headers(old, url) if given.headers is None else given.headers
    secret = webhooks.clean_secret(given.secret) if given.secret.strip() else "" if given.forget_secret else old.secret
    parts, known_types = urlsplit(url), feed.known_types()
    values = given.model_dump(include=DestinationSettings.model_fields.keys() & vars(Destination).keys()) | {
        "shown_url": f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}",
        "sealed": vault().encrypt(json.dumps(Credentials(url, headers, secret))),
        "webhook_ids": [webhooks.find(name).id for name in given.webhooks],
        "types": [choice(known_types, name, "An event type") for name in given.types],
    }
    with write_transaction() as session:
        if any(
            d.name.casefold() == given.name.casefold() and d.id != destination_id for d in all_destinations(session)
        ):
            raise InputError(f"There is already a destination named {given.name!r}. Choose another name.")
        id_or_cursor = {"id": destination_id} if destination_id else {"queued_up_to": last_delivery_id(session)}
        destination = session.merge(Destination(**values, **id_or_cursor, failures=0, not_before=None))
        session.flush()
        queue.retry_now(session, destination.id)
        what = f"{'Changed' if destination_id else 'Added'} the destination “{destination.name}”"
        audit.record(session, Action.SETTING, f"{what}, at {destination.shown_url}")
    return destination


def set_paused(destination_id: int, *, paused: bool) -> None:
    """A paused destination is sent nothing, but its events are still queued."""
    get(destination_id)
    with write_transaction() as session:
        destination = session.get_one(Destination, destination_id)
        if destination.paused != paused:
            verb = "Paused" if paused else "Resumed"
            audit.record(session, Action.SETTING, f"{verb} the destination “{destination.name}”")
        destination.paused, destination.not_before = paused, None
        if not paused:
            queue.retry_now(session, destination_id)


def remove(destination_id: int) -> None:
    name = get(destination_id).name
    with write_transaction() as session:
        queue.delete_all(session, destination_id)
        session.delete(session.get_one(Destination, destination_id))
        audit.record(session, Action.SETTING, f"Removed the destination “{name}”")


def send_test(destination_id: int) -> str:
    destination = get(destination_id)
    if not (creds := credentials_of(destination)):
        raise InputError("Its URL was encrypted with another key. Enter the URL again.")
    endpoints = [
        one for one in load_endpoints().values() if not destination.webhook_ids or one.id in destination.webhook_ids
    ]
    secrets = (
        [vault().secret(creds.secret)] if creds.secret else [secret for one in endpoints for secret in one.secrets]
    )
    event = {
        "id": str(uuid.uuid4()),
        "created": int(datetime.now(UTC).timestamp()),
        "eventType": VERIFICATION,
        "environment": "Test",
    }
    with forwarder(creds.url, creds.headers, destination.timeout_seconds) as client:
        result = client.send(
            json.dumps({"event": event}).encode(), VERIFICATION, secrets[0] if secrets else Secret("", b"")
        )
    if not result.accepted:
        raise SignwatchError(f"It answered {result.status}. {result.reply}" if result.status else result.reply)
    return f"{destination.name} answered {result.status} in {result.duration_ms} ms."


def record_listening_port(port: int) -> None:
    """Stores the server's port, so that CLI commands can also refuse signwatch's own receiver as a destination."""
    if counters.read(reader(), Key.SERVER_PORT) != port:
        with write_transaction() as session:
            counters.write(session, Key.SERVER_PORT, port)


def checked_url(typed: str, *, own_origins: Collection[tuple[str, int]], own_tokens: Collection[str]) -> str:
    if not (parts := parse_url(url := typed.strip())):
        raise InputError("That URL cannot be read. It starts with http:// or https://, as in https://example.com/hook.")
    check_target(parts, own_origins=own_origins, own_tokens=own_tokens)
    return url


def _own_origins() -> set[tuple[str, int]]:
    return {
        ("localhost", counters.read(reader(), Key.SERVER_PORT)),
        origin_of(urlsplit(settings().signwatch_public_url))[1:],
    }


def _kept_headers(old: Credentials, url: str) -> dict[str, str]:
    """The stored headers, refused for a new origin: they are write-only, and sending them there would leak them."""
    if old.headers and origin_of(urlsplit(url)) != origin_of(urlsplit(old.url)):
        raise InputError(
            f"The URL's scheme, host or port has changed. Enter the headers again ({', '.join(old.headers)}), "
            "or remove them."
        )
    return old.headers
