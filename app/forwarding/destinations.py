"""Adding, changing and testing destinations."""

import json
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple
from urllib.parse import urlsplit

import httpx

from app.boldsign.event_types import VERIFICATION
from app.boldsign.facts import Environment
from app.boldsign.signature import Secret
from app.core import audit
from app.core.context import settings, vault
from app.core.rules.audit import Action
from app.core.rules.validation import clean_name
from app.core.store import counters
from app.core.store.base import reader
from app.core.store.transactions import write_transaction
from app.documents import feed
from app.errors import InputError, NotFoundError, SignwatchError
from app.events.store.events import last_delivery_id
from app.forwarding.clients.destination import forwarder
from app.forwarding.rules.destinations import checked_url, read_headers
from app.forwarding.store.destinations import Destination, all_destinations, change_parcels, delete_destination, waiting
from app.receiving import webhooks
from app.receiving.endpoint_cache import load_endpoints

_PORT = "server.port"


@dataclass
class Draft:
    """A destination as typed. When one is changed, a blank URL or secret and None for headers keep the old."""

    name: str
    url: str = field(repr=False)
    webhooks: Sequence[str] = ()
    environments: Sequence[str] = (Environment.LIVE,)
    types: Sequence[str] = ()
    headers: Sequence[str] | None = field(default=None, repr=False)
    secret: str = field(default="", repr=False)
    forget_secret: bool = False
    timeout_seconds: int | str = 10
    per_second: int | str | None = None
    retry_days: int | str = 14


class Sealed(NamedTuple):
    url: str
    headers: dict[str, str]
    secret: str


def get(destination_id: int) -> Destination:
    if destination := reader().get(Destination, destination_id, populate_existing=True):
        return destination
    raise NotFoundError("There is no such destination.")


def unseal(destination: Destination) -> Sealed | None:
    text = vault().decrypt(destination.sealed)
    return Sealed(*json.loads(text)) if text else None


def save(draft: Draft, *, destination_id: int | None = None) -> Destination:
    """A new destination gets what arrives from now on. Earlier events can be replayed to it."""
    old = (unseal(get(destination_id)) if destination_id else None) or Sealed("", {}, "")
    url = _checked_url(draft.url.strip() or old.url)
    headers = _kept_headers(old, url) if draft.headers is None else read_headers(draft.headers)
    secret = webhooks.clean_secret(draft.secret) if draft.secret.strip() else "" if draft.forget_secret else old.secret
    parts = urlsplit(url)
    values = {
        "name": clean_name(draft.name, "destination"),
        "shown_url": f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}",
        "sealed": vault().encrypt(json.dumps(Sealed(url, headers, secret))),
        "webhook_ids": [webhooks.find(name).id for name in draft.webhooks],
        "environments": _among(draft.environments, list(Environment), "environment"),
        "types": _among(draft.types, feed.known_types(), "event type"),
        "timeout_seconds": _number(draft.timeout_seconds or 10, "The time-out, in seconds,", 60),
        "per_second": _number(draft.per_second, "The rate limit, in events a second,", 10_000)
        if draft.per_second
        else None,
        "retry_days": _number(draft.retry_days or 14, "The number of days to retry", 365),
    }
    if not values["environments"]:
        raise InputError("Choose at least one environment.")
    with write_transaction() as session:
        if any(
            d.name.casefold() == str(values["name"]).casefold() and d.id != destination_id
            for d in all_destinations(session)
        ):
            raise InputError(f"There is already a destination named {values['name']!r}. Choose another name.")
        place = {"id": destination_id} if destination_id else {"queued_up_to": last_delivery_id(session)}
        destination = session.merge(Destination(**values, **place, failures=0, not_before=None))
        session.flush()
        change_parcels(session, waiting(destination.id), next_attempt_at=None)
        what = f"{'Changed' if destination_id else 'Added'} the destination “{destination.name}”"
        audit.record(session, Action.SETTING, f"{what}, at {destination.shown_url}")
    return destination


def set_paused(destination_id: int, *, paused: bool) -> None:
    """Events are still queued while it is paused."""
    get(destination_id)
    with write_transaction() as session:
        destination = session.get_one(Destination, destination_id)
        if destination.paused != paused:
            audit.record(
                session, Action.SETTING, f"{'Paused' if paused else 'Resumed'} the destination “{destination.name}”"
            )
        destination.paused, destination.not_before = paused, None
        if not paused:
            change_parcels(session, waiting(destination_id), next_attempt_at=None)


def remove(destination_id: int) -> None:
    name = get(destination_id).name
    with write_transaction() as session:
        delete_destination(session, session.get_one(Destination, destination_id))
        audit.record(session, Action.SETTING, f"Removed the destination “{name}”")


def send_test(destination_id: int, *, now: datetime) -> str:
    destination = get(destination_id)
    if not (sealed := unseal(destination)):
        raise InputError("Its URL was encrypted with another key. Enter the URL again.")
    endpoints = [
        one for one in load_endpoints().values() if not destination.webhook_ids or one.id in destination.webhook_ids
    ]
    secrets = (
        [vault().secret(sealed.secret)] if sealed.secret else [secret for one in endpoints for secret in one.secrets]
    )
    event = {"id": str(uuid.uuid4()), "created": int(now.timestamp()), "eventType": VERIFICATION, "environment": "Test"}
    with forwarder(sealed.url, sealed.headers, destination.timeout_seconds) as client:
        outcome = client.send(
            json.dumps({"event": event}).encode(), VERIFICATION, secrets[0] if secrets else Secret("", b"")
        )
    if not outcome.accepted:
        raise SignwatchError(f"It answered {outcome.status}. {outcome.reply}" if outcome.status else outcome.reply)
    return f"{destination.name} answered {outcome.status} in {outcome.duration_ms} ms."


def note_listening_port(port: int) -> None:
    """So that a command, too, can tell signwatch's own receiver from a destination."""
    if counters.read(reader(), _PORT) != port:
        with write_transaction() as session:
            counters.write(session, _PORT, port)


def _checked_url(typed: str) -> str:
    public = urlsplit(settings().signwatch_public_url)
    origins = {
        ("localhost", counters.read(reader(), _PORT)),
        (public.hostname or "", public.port or (443 if public.scheme == "https" else 80)),
    }
    url = checked_url(
        typed, own_origins=origins, own_tokens=[one.token for one in webhooks.list_webhooks() if one.token]
    )
    try:
        httpx.URL(url)
    except httpx.InvalidURL:
        raise InputError("That URL's host is not a valid name or address.") from None
    return url


def _kept_headers(old: Sealed, url: str) -> dict[str, str]:
    """Headers are never shown again, so sending them elsewhere would be a way to read them."""
    if old.headers and _origin(url) != _origin(old.url):
        raise InputError(
            f"The URL's scheme, host or port has changed. Enter the headers again ({', '.join(old.headers)}), "
            "or remove them."
        )
    return old.headers


def _origin(url: str) -> tuple[str, str, int]:
    parsed = httpx.URL(url)
    return parsed.scheme, parsed.host, parsed.port or (443 if parsed.scheme == "https" else 80)


def _among(typed: Sequence[str], known: Sequence[str], what: str) -> list[str]:
    spellings = {name.casefold(): str(name) for name in known}
    for name in typed:
        if name.strip().casefold() not in spellings:
            raise InputError(f"{name[:60]!r} is not an {what}. There are: {', '.join(known)}.")
    return [spellings[name.strip().casefold()] for name in typed]


def _number(typed: int | str, what: str, most: int) -> int:
    text = str(typed).strip()
    if not (text.isdecimal() and len(text) < 9 and 1 <= int(text) <= most):
        raise InputError(f"{what} is a whole number from 1 to {most:,}.")
    return int(text)
