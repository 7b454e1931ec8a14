"""Notification channels, from the settings page and from SIGNWATCH_NOTIFY_URLS."""

import re
from dataclasses import dataclass, field

from app.alerting.clients import apprise_client
from app.alerting.rules.incidents import Severity
from app.alerting.rules.messages import Notification
from app.alerting.store.channels import SavedChannel, saved_channels
from app.boldsign.facts import Environment
from app.config import unquoted
from app.core import audit
from app.core.context import settings, vault
from app.core.rules.audit import Action
from app.core.rules.validation import choice, clean_name
from app.core.store.transactions import reader, write_transaction
from app.errors import InputError, NotFoundError

MAX_URL = 4000
# Not a plain split on commas, which also separate recipients within a URL.
_BETWEEN_URLS = re.compile(r",?\s+|,(?=\w+://)")


@dataclass(frozen=True)
class Channel:
    key: str
    name: str
    # Empty if the URL was encrypted with a different key.
    url: str = field(repr=False)
    from_environment: bool
    minimum: Severity = Severity.WARNING
    wants_test: bool = False

    @property
    def service(self) -> str | None:
        return apprise_client.service_of(self.url) if self.url else None

    @property
    def config_error(self) -> str:
        if not self.url:
            return "Its URL was encrypted with another key. Remove the channel and add it again."
        where = "Mend it in SIGNWATCH_NOTIFY_URLS and restart." if self.from_environment else "Add it again."
        return "" if self.service else f"Apprise cannot use its URL. {where}"

    def wants(self, severity: Severity, environment: Environment | None) -> bool:
        return severity.reaches(self.minimum) and (self.wants_test or environment is not Environment.TEST)

    def send(self, notification: Notification) -> None:
        apprise_client.send(self.url, notification)


def from_environment() -> list[Channel]:
    """The channels in SIGNWATCH_NOTIFY_URLS. Works while the database is down."""
    urls = dict.fromkeys(filter(None, map(unquoted, _BETWEEN_URLS.split(settings().signwatch_notify_urls))))
    return [
        Channel(_key_of(url), f"{apprise_client.service_of(url) or 'Unusable URL'} (environment, {number})", url, True)
        for number, url in enumerate(urls, 1)
    ]


def list_channels() -> list[Channel]:
    found = {channel.key: channel for channel in from_environment()}
    for row in saved_channels(reader()):
        if given := found.get(row.key):
            found[row.key] = Channel(row.key, given.name, given.url, True, row.minimum, row.wants_test)
        elif row.ciphertext:
            url = vault().decrypt(row.ciphertext) or ""
            found[row.key] = Channel(row.key, row.name, url, False, row.minimum, row.wants_test)
    return list(found.values())


def get(key: str) -> Channel:
    if channel := next((one for one in list_channels() if one.key == key), None):
        return channel
    raise NotFoundError("That channel has been removed.")


def add(name: str, pasted: str, minimum: str, *, wants_test: bool) -> Channel:
    url = unquoted(pasted)
    if not url or len(url) > MAX_URL or len(url.split()) > 1 or not url.isprintable():
        raise InputError("Paste one URL, with nothing else around it. Write a space inside it as %20.")
    apprise_client.check(url)
    key, name = _key_of(url), clean_name(name.strip() or apprise_client.service_of(url) or "", "channel")
    for other in list_channels():
        if other.key == key:
            raise InputError(f"That URL is already the channel “{other.name}”.")
    row = SavedChannel(
        key=key, name=name, ciphertext=vault().encrypt(url), minimum=_severity(minimum), wants_test=wants_test
    )
    with write_transaction() as session:
        session.merge(row)
        audit.record(session, Action.SECRET, f"Added the channel “{name}”")
    return get(key)


def change(key: str, minimum: str, *, wants_test: bool) -> None:
    row = SavedChannel(key=key, name=get(key).name, minimum=_severity(minimum), wants_test=wants_test)
    with write_transaction() as session:
        session.merge(row)
        audit.record(session, Action.SETTING, f"Changed what the channel “{row.name}” is sent")


def remove(key: str) -> None:
    if get(key).from_environment:
        raise InputError("This channel is set in SIGNWATCH_NOTIFY_URLS. Remove it there, and restart.")
    with write_transaction() as session:
        if row := session.get(SavedChannel, key):
            session.delete(row)
            audit.record(session, Action.SETTING, f"Removed the channel “{row.name}”")


def _key_of(url: str) -> str:
    return vault().derive(f"channel {url}")[:8].hex()


def _severity(typed: str) -> Severity:
    return choice(Severity, typed.strip() or Severity.WARNING, "The minimum severity")
