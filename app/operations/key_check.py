"""Checks that the installation's key is still in its file and decrypts the stored secrets."""

import logging
from dataclasses import dataclass

from app.alerting import uptime
from app.alerting.store.channels import saved_channels
from app.core.context import per_app, settings, vault
from app.core.rules.wording import listed
from app.core.saved_settings import is_from_environment
from app.core.store import counters
from app.core.store.counters import Key
from app.core.store.saved_settings import saved_ciphertexts
from app.core.store.transactions import reader, write_transaction
from app.core.vault import KEY_FILE, Vault, read_key
from app.errors import InputError
from app.events.store.webhooks import all_webhooks
from app.forwarding.store.destinations import all_destinations

log = logging.getLogger(__name__)


@dataclass
class _LastCheck:
    problem: str | None = None


_last_check = per_app(_LastCheck)


def key_location() -> str:
    return "SIGNWATCH_SECRET_KEY" if settings().signwatch_secret_key else str(settings().signwatch_data_dir / KEY_FILE)


def problem() -> str:
    if not _key_file_matches():
        return (
            f"The key file {key_location()} is missing or has been replaced. Put it back: without it, no stored secret "
            "can be read after a restart."
        )
    if lost := lost_secrets():
        return (
            f"The key in {key_location()} is not the one that encrypted the stored secrets. Put the old key back and "
            f"restart, or enter these again: {listed(lost, most=20)}."
        )
    return ""


def lost_secrets() -> list[str]:
    """Descriptions of the stored secrets that are needed, and that the current key cannot decrypt."""
    stored: list[tuple[str, str | None]] = [
        (f"a secret of the webhook “{webhook.name}”", secret.ciphertext)
        for webhook in all_webhooks(reader())
        # Only a webhook's newest secret counts, so that entering the secret again clears the warning.
        for secret in [one for one in webhook.secrets if one.ciphertext][:1]
        if not (webhook.retired_at or (webhook.is_default and settings().webhook_secrets))
    ]
    stored += [(f"the channel “{one.name}”", one.ciphertext) for one in saved_channels(reader())]
    stored += [
        (f"the URL, secret and headers of the destination “{one.name}”", one.sealed)
        for one in all_destinations(reader())
    ]
    stored += [
        (name.upper(), ciphertext)
        for name, ciphertext in saved_ciphertexts(reader()).items()
        if not is_from_environment(name)
    ]
    return list(
        dict.fromkeys(what for what, ciphertext in stored if ciphertext and vault().decrypt(ciphertext) is None)
    )


def record_servers_key() -> None:
    with write_transaction() as session:
        counters.write(session, Key.SERVER_KEY_FINGERPRINT, _fingerprint())


def require_servers_key() -> None:
    """Raises if a running server has a different key, because it could not decrypt a secret that this command saves."""
    if counters.read(reader(), Key.SERVER_KEY_FINGERPRINT) not in (0, _fingerprint()) and uptime.is_watching():
        raise InputError(
            f"The running server has another key than the one in {key_location()}, so nothing was saved. "
            "Put its key back, or restart it."
        )


def cached_problem() -> str:
    """The key problem for page banners. A clean result stays cached until the next `tick`; a problem is rechecked."""
    return "" if _last_check().problem == "" else tick()


def tick() -> str:
    before, _last_check().problem = _last_check().problem, (found := problem())
    if found and found != before:
        log.error("%s", found)
    return found


def _fingerprint() -> int:
    return int.from_bytes(vault().derive("key fingerprint")[:6])


def _key_file_matches() -> bool:
    if settings().signwatch_secret_key:
        return True
    try:
        return Vault(read_key(settings().signwatch_data_dir / KEY_FILE)).derive("") == vault().derive("")
    except (OSError, ValueError, InputError):
        return False
