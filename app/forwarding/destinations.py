"""Adding, changing and testing destinations."""

import json
import uuid
from collections.abc import Collection
from datetime import UTC, datetime
from typing import NamedTuple
from urllib.parse import urlsplit

from sqlalchemy.orm import Session

from app.boldsign.event_types import VERIFICATION
from app.boldsign.signature import Secret
from app.core import audit, changes
from app.core.context import settings, vault
from app.core.rules.audit import Action
from app.core.rules.validation import choice
from app.core.rules.wording import listed
from app.core.store import counters
from app.core.store.counters import Key
from app.core.store.transactions import reader, write_transaction
from app.documents import feed
from app.errors import InputError, NotFoundError, SignwatchError, UnchangedError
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


_NO_CREDENTIALS = Credentials("", {}, "")
UNREADABLE = (
    "Its URL, and any secret and headers, were encrypted with another key and cannot be read. "
    "Nothing is sent until they are entered again, or the old key is put back."
)


def get(destination_id: int) -> Destination:
    return _row(reader(), destination_id)


def credentials_of(destination: Destination) -> Credentials | None:
    text = vault().decrypt(destination.sealed)
    return Credentials(*json.loads(text)) if text else None


def editable_state(destination: Destination) -> dict[str, object]:
    """All that `save` can change, under the names that the audit log uses. It holds secrets."""
    url, headers, secret = credentials_of(destination) or _NO_CREDENTIALS
    return {
        "name": destination.name,
        "URL": url,
        "headers": sorted(headers.items()),
        "secret": secret,
        "environments": sorted(destination.environments),
        "webhooks": sorted(set(destination.webhook_ids)),
        "event types": sorted(set(destination.types)),
        "time-out": destination.timeout_seconds,
        "rate limit": destination.per_second,
        "retry period": destination.retry_days,
    }


def save(given: DestinationSettings, *, destination_id: int | None = None) -> Destination:
    """Adds or changes a destination. A new one gets only later deliveries; earlier events can be replayed to it."""
    old = credentials_of(get(destination_id)) if destination_id else _NO_CREDENTIALS
    if old is None and not given.url.strip():
        raise InputError(UNREADABLE)
    values = _columns(given, old or _NO_CREDENTIALS)
    with write_transaction() as session:
        if any(
            d.name.casefold() == given.name.casefold() and d.id != destination_id for d in all_destinations(session)
        ):
            raise InputError(f"There is already a destination named {given.name!r}. Choose another name.")
        what = "Added"
        if destination_id:
            before, after = editable_state(_row(session, destination_id)), editable_state(Destination(**values))
            changes.require_change(before, after)
            what = f"Changed the {listed([name for name in after if after[name] != before[name]], most=len(after))} of"
        id_or_cursor = {"id": destination_id} if destination_id else {"queued_up_to": last_delivery_id(session)}
        destination = session.merge(Destination(**values, **id_or_cursor, failures=0, not_before=None))
        session.flush()
        queue.retry_now(session, destination.id)
        audit.record(session, Action.SETTING, f"{what} the destination “{given.name}”, at {destination.shown_url}")
    return destination


def set_paused(destination_id: int, *, paused: bool) -> None:
    """A paused destination is sent nothing, but its events are still queued."""
    with write_transaction() as session:
        destination = _row(session, destination_id)
        if destination.paused == paused:
            raise UnchangedError(f"Nothing changed: {destination.name} is {'already' if paused else 'not'} paused.")
        destination.paused, destination.not_before = paused, None
        if not paused:
            queue.retry_now(session, destination_id)
        verb = "Paused" if paused else "Resumed"
        audit.record(session, Action.SETTING, f"{verb} the destination “{destination.name}”")


def remove(destination_id: int) -> None:
    with write_transaction() as session:
        destination = _row(session, destination_id)
        queue.delete_all(session, destination_id)
        counters.delete(session, Key.REPLAYS, of=str(destination_id))
        session.delete(destination)
        audit.record(session, Action.SETTING, f"Removed the destination “{destination.name}”")


def send_test(destination_id: int) -> str:
    destination = get(destination_id)
    if not (creds := credentials_of(destination)):
        raise InputError(UNREADABLE)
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


def _row(session: Session, destination_id: int) -> Destination:
    if destination := session.get(Destination, destination_id, populate_existing=True):
        return destination
    raise NotFoundError("There is no such destination. It may have been removed.")


def _columns(given: DestinationSettings, old: Credentials) -> dict[str, object]:
    tokens = [one.token for one in webhooks.list_webhooks() if one.token]
    url = checked_url(given.url.strip() or old.url, own_origins=_own_origins(), own_tokens=tokens)
    headers = _kept_headers(old, url) if given.headers is None else given.headers
    secret = webhooks.clean_secret(given.secret) if given.secret.strip() else "" if given.forget_secret else old.secret
    parts, known_types = urlsplit(url), feed.known_types()
    return given.model_dump(include=DestinationSettings.model_fields.keys() & vars(Destination).keys()) | {
        "shown_url": f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}",
        "sealed": vault().encrypt(json.dumps(Credentials(url, headers, secret))),
        "webhook_ids": [webhooks.find(name).id for name in given.webhooks],
        "types": [choice(known_types, name, "An event type") for name in given.types],
    }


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
