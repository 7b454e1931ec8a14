"""Adding and changing webhooks and their secrets."""

import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import NamedTuple

from sqlalchemy.orm import Session

from app.boldsign.addresses import BOLDSIGN_ADDRESSES
from app.config import unquoted
from app.core import audit, changes
from app.core.context import vault
from app.core.rules.audit import Action
from app.core.rules.validation import clean_name, whole_number
from app.core.rules.wording import plural
from app.core.store.transactions import reader, write_transaction
from app.errors import InputError, NotFoundError, UnchangedError
from app.events.rules.filters import EventFilter
from app.events.store.events import deliveries_of, newest_events
from app.events.store.webhooks import DEFAULT_WEBHOOK, Webhook, WebhookSecret, all_webhooks
from app.receiving import recovery
from app.receiving.endpoint_cache import endpoint_cache, endpoint_of, guards_of, usable_secrets
from app.receiving.rules.rejections import Guards
from app.receiving.rules.trials import SecretTrial, held_deliveries
from app.receiving.secret_status import has_secret

UNKNOWN_URL = "unknown URL"
LAST_SECRET = "This is its only secret. Without it every delivery is rejected, until BoldSign disables the webhook."
MAX_SECRET = 1000
MAX_AGE_MINUTES = 365 * 24 * 60
_DELIVERIES_READ = 20
_RETIRED = "This webhook is retired, so its URL answers 404 until you restore it."


class SavedSecret(NamedTuple):
    trial: SecretTrial
    recovered: int
    summary: str


def list_webhooks() -> Sequence[Webhook]:
    return all_webhooks(reader())


def find(name: str) -> Webhook:
    webhooks = list_webhooks()
    for webhook in webhooks:
        if webhook.name.casefold() == " ".join(name.split()).casefold():
            return webhook
    raise NotFoundError(f"No webhook is named {name!r}. There are: {', '.join(w.name for w in webhooks)}.")


def default() -> Webhook:
    return find(DEFAULT_WEBHOOK)


def get(webhook_id: int) -> Webhook:
    if webhook := reader().get(Webhook, webhook_id):
        return webhook
    raise NotFoundError("There is no such webhook.")


def add(name: str) -> Webhook:
    name = clean_name(name, "webhook")
    with write_transaction() as session:
        if name.casefold() in {UNKNOWN_URL.casefold(), *(w.name.casefold() for w in all_webhooks(session))}:
            raise InputError(f"There is already a webhook named {name!r}. Choose another name.")
        webhook = Webhook(name=name, token=secrets.token_hex(16), created_at=datetime.now(UTC))
        session.add(webhook)
        audit.record(session, Action.SETTING, f"Added the webhook “{name}”")
    endpoint_cache().refresh()
    return webhook


def clean_secret(pasted: str) -> str:
    value = unquoted(pasted.replace("\ufeff", "").replace("\u200b", ""))
    if not value:
        raise InputError("The secret is empty. In BoldSign, open the webhook and click Reveal to see it.")
    if len(value) > MAX_SECRET or not value.isprintable():
        raise InputError(f"A secret is one line of at most {MAX_SECRET:,} characters. Paste the secret alone.")
    if not value.strip("*•●"):
        raise InputError("That is the hidden form of the secret. Click Reveal in BoldSign, then copy it.")
    return value


def add_secret(webhook_id: int, pasted: str) -> SavedSecret:
    """Adds a secret, leaving earlier ones valid, and recovers the held deliveries that it verifies."""
    value = clean_secret(pasted)
    fingerprint, ciphertext = vault().secret(value).fingerprint, vault().encrypt(value)
    # Tried first, because the server's own recovery may take the held deliveries as soon as it is saved.
    trial = try_secret(webhook_id, value)
    with _changing(webhook_id) as (session, webhook):
        if any(old.ciphertext and vault().decrypt(old.ciphertext) == value for old in webhook.secrets):
            found = f" {trial.summary}" if trial.tried else ""
            raise UnchangedError(f"Nothing changed: that secret is already saved, as {fingerprint}.{found}")
        is_copy = value in usable_secrets(webhook)
        webhook.secrets.append(
            WebhookSecret(fingerprint=fingerprint, ciphertext=ciphertext, created_at=datetime.now(UTC))
        )
        audit.record(session, Action.SECRET, f"Added secret {fingerprint} to the webhook “{webhook.name}”")
    recovered = recovery.recheck()
    sentences = (
        f"Saved secret {fingerprint}.",
        "It was already in use, from BOLDSIGN_WEBHOOK_SECRET." if is_copy else "",
        _RETIRED if webhook.retired_at else trial.summary,
        f"Recovered {held_deliveries(recovered)}." if recovered else "",
    )
    return SavedSecret(trial, recovered, " ".join(filter(None, sentences)))


def try_secret(webhook_id: int, pasted: str) -> SecretTrial:
    return recovery.try_secret(endpoint_of(get(webhook_id)), vault().secret(clean_secret(pasted)))


def retire_secret(webhook_id: int, secret_id: int, *, even_if_last: bool = False) -> str:
    """Returns its fingerprint."""
    with _changing(webhook_id) as (session, webhook):
        if not (secret := next((one for one in webhook.secrets if one.id == secret_id), None)):
            raise NotFoundError("This webhook has no such secret.")
        if secret.retired_at:
            raise UnchangedError(f"Nothing changed: secret {secret.fingerprint} was already retired.")
        had_secret = has_secret(webhook)
        secret.retired_at, secret.ciphertext = datetime.now(UTC), None
        if had_secret and not (even_if_last or has_secret(webhook)):
            raise InputError(f"Nothing was retired. {LAST_SECRET} Reload the page to retire it anyway.")
        audit.record(session, Action.SECRET, f"Retired secret {secret.fingerprint} of the webhook “{webhook.name}”")
    return secret.fingerprint


def set_guards(webhook_id: int, max_age_minutes: str, *, boldsign_addresses_only: bool) -> int:
    """Returns how many held deliveries the new guards let through."""
    message = f"The age limit is a whole number of minutes from 1 to {MAX_AGE_MINUTES:,}, or blank."
    seconds = 60 * whole_number(max_age_minutes, message, most=MAX_AGE_MINUTES) if max_age_minutes.strip() else None
    new = Guards(seconds, boldsign_addresses_only)
    with _changing(webhook_id) as (session, webhook):
        changes.require_change(old := guards_of(webhook), new)
        webhook.max_age_seconds, webhook.boldsign_addresses_only = new
        what = f"Changed the guards of the webhook “{webhook.name}” from {_in_words(old)} to {_in_words(new)}"
        audit.record(session, Action.SETTING, what)
    return recovery.recheck()


def refused_address(webhook_id: int) -> str | None:
    """Where the webhook's latest event came from, if its address guard would now refuse that."""
    if not get(webhook_id).boldsign_addresses_only:
        return None
    for event in newest_events(reader(), EventFilter(webhook=webhook_id), limit=1).items:
        for delivery in deliveries_of(reader(), event.id, limit=_DELIVERIES_READ):
            if delivery.webhook_id == webhook_id:
                return None if delivery.address in BOLDSIGN_ADDRESSES else delivery.address
    return None


def set_retired(webhook_id: int, *, retired: bool) -> None:
    with _changing(webhook_id) as (session, webhook):
        if webhook.is_default and retired:
            raise InputError("The default webhook always exists. Retire its secrets instead.")
        if bool(webhook.retired_at) == retired:
            raise UnchangedError(f"Nothing changed: {webhook.name} is already {'retired' if retired else 'in use'}.")
        webhook.retired_at = datetime.now(UTC) if retired else None
        audit.record(session, Action.SETTING, f"{'Retired' if retired else 'Restored'} the webhook “{webhook.name}”")


def _in_words(guards: Guards) -> str:
    seconds, boldsign_only = guards
    age = f"an age limit of {plural(seconds // 60, 'minute')}" if seconds else "no age limit"
    addresses = "BoldSign's addresses only" if boldsign_only else "any address"
    return f"{age} and {addresses}"


@contextmanager
def _changing(webhook_id: int) -> Iterator[tuple[Session, Webhook]]:
    get(webhook_id)
    with write_transaction() as session:
        yield session, session.get_one(Webhook, webhook_id)
    endpoint_cache().refresh()
