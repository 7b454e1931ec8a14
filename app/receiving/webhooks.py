"""Adding and changing webhooks and their secrets."""

import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime

from app.config import unquoted
from app.core import audit
from app.core.context import vault
from app.core.rules.audit import Action
from app.core.rules.validation import clean_name, whole_number
from app.core.rules.wording import plural
from app.core.store.transactions import reader, write_transaction
from app.errors import InputError, NotFoundError
from app.events.store.webhooks import DEFAULT_WEBHOOK, Webhook, WebhookSecret, all_webhooks
from app.receiving import recovery
from app.receiving.endpoint_cache import endpoint_cache, endpoint_of
from app.receiving.secret_status import has_secret

UNKNOWN_URL = "unknown URL"
LAST_SECRET = "This is its only secret. Without it every delivery is rejected, until BoldSign disables the webhook."
MAX_SECRET = 1000
MAX_AGE_MINUTES = 365 * 24 * 60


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


def add_secret(webhook_id: int, pasted: str) -> int:
    """Adds a secret, leaving earlier ones valid. Returns how many held deliveries it recovered."""
    value = clean_secret(pasted)
    fingerprint, ciphertext = vault().secret(value).fingerprint, vault().encrypt(value)
    with _changing(webhook_id, Action.SECRET, f"Added secret {fingerprint} to") as webhook:
        if not any(old.ciphertext and vault().decrypt(old.ciphertext) == value for old in webhook.secrets):
            webhook.secrets.append(
                WebhookSecret(fingerprint=fingerprint, ciphertext=ciphertext, created_at=datetime.now(UTC))
            )
    return recovery.recheck()


def try_secret(webhook_id: int, pasted: str) -> recovery.SecretTrial:
    return recovery.try_secret(endpoint_of(get(webhook_id)), vault().secret(clean_secret(pasted)))


def secret_doubt(webhook_id: int, pasted: str) -> str:
    """For a secret that recovered nothing: a warning if deliveries are held and it verifies none of them."""
    trial = try_secret(webhook_id, pasted)
    if trial.verified or not trial.tried:
        return ""
    held = plural(trial.tried, "held delivery", "held deliveries")
    return f"It verifies 0 of {held}. Check that it comes from this webhook in BoldSign, in the right environment."


def retire_secret(webhook_id: int, secret_id: int, *, even_if_last: bool = False) -> None:
    with _changing(webhook_id, Action.SECRET, "Retired a secret of") as webhook:
        for secret in webhook.secrets:
            if secret.id == secret_id and not secret.retired_at:
                secret.retired_at, secret.ciphertext = datetime.now(UTC), None
                if not (even_if_last or has_secret(webhook)):
                    raise InputError(f"Nothing was retired. {LAST_SECRET} Reload the page to retire it anyway.")


def set_guards(webhook_id: int, max_age_minutes: str, *, boldsign_addresses_only: bool) -> int:
    """Returns how many held deliveries the new guards let through."""
    message = f"The age limit is a whole number of minutes from 1 to {MAX_AGE_MINUTES:,}, or blank."
    seconds = 60 * whole_number(max_age_minutes, message, most=MAX_AGE_MINUTES) if max_age_minutes.strip() else None
    with _changing(webhook_id, Action.SETTING, "Changed the guards of") as webhook:
        webhook.max_age_seconds, webhook.boldsign_addresses_only = seconds, boldsign_addresses_only
    return recovery.recheck()


def set_retired(webhook_id: int, *, retired: bool) -> None:
    with _changing(webhook_id, Action.SETTING, "Retired" if retired else "Restored") as webhook:
        if webhook.is_default:
            raise InputError("The default webhook always exists. Retire its secrets instead.")
        webhook.retired_at = datetime.now(UTC) if retired else None


@contextmanager
def _changing(webhook_id: int, action: Action, what: str) -> Iterator[Webhook]:
    name = get(webhook_id).name
    with write_transaction() as session:
        yield session.get_one(Webhook, webhook_id)
        audit.record(session, action, f"{what} the webhook “{name}”")
    endpoint_cache().refresh()
