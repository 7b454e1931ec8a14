"""Notification channels, from the settings page and from SIGNWATCH_NOTIFY_URLS."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from sqlalchemy.orm import Session

from app.alerting.clients import apprise_client, apprise_urls
from app.alerting.rules import channel_urls
from app.alerting.rules.channel_urls import Service
from app.alerting.rules.incidents import Severity
from app.alerting.rules.messages import Notification
from app.alerting.store.channels import SavedChannel, saved_channels
from app.boldsign.facts import Environment
from app.config import unquoted
from app.core import audit, changes
from app.core.context import settings, vault
from app.core.rules.audit import Action
from app.core.rules.validation import choice, clean_name
from app.core.store.transactions import reader, write_transaction
from app.errors import InputError, NotFoundError, UnchangedError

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
    def mail_route(self) -> str:
        return apprise_urls.mail_route(self.url)

    @property
    def config_error(self) -> str:
        if not self.url:
            return "Its URL was encrypted with another key. Remove the channel and add it again."
        where = "Fix it in SIGNWATCH_NOTIFY_URLS and restart." if self.from_environment else "Add it again."
        problem = apprise_client.problem_of(self.url)
        return problem and f"{problem} {where}"

    @property
    def choices(self) -> tuple[str, bool]:
        return str(self.minimum), self.wants_test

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


def list_channels(session: Session | None = None) -> list[Channel]:
    found = {channel.key: channel for channel in from_environment()}
    for row in saved_channels(session or reader()):
        if given := found.get(row.key):
            found[row.key] = Channel(row.key, given.name, given.url, True, row.minimum, row.wants_test)
        elif row.ciphertext:
            url = vault().decrypt(row.ciphertext) or ""
            found[row.key] = Channel(row.key, row.name, url, False, row.minimum, row.wants_test)
    return list(found.values())


def get(key: str, session: Session | None = None) -> Channel:
    if channel := next((one for one in list_channels(session) if one.key == key), None):
        return channel
    raise NotFoundError("That channel has been removed.")


def draft(fields: Mapping[str, str]) -> Channel:
    """The channel that a form describes, checked but neither tried nor saved."""
    service = choice(Service, fields.get("service") or Service.OTHER, "The service")
    pasted = {name: unquoted(fields.get(name, "")) for name in ("url", "integration_key")}
    url = channel_urls.build(service, {**fields, **pasted})
    apprise_urls.check_new(url)
    usual_name = apprise_client.service_of(url) if service is Service.OTHER else service.label
    name = clean_name(fields.get("name", "").strip() or usual_name or "", "channel")
    channel = Channel(_key_of(url), name, url, False, _severity(fields.get("minimum", "")), "wants_test" in fields)
    _require_new(reader(), channel)
    return channel


def add(session: Session, channel: Channel) -> None:
    _require_new(session, channel)
    row = SavedChannel(key=channel.key, name=channel.name, minimum=channel.minimum, wants_test=channel.wants_test)
    row.ciphertext = vault().encrypt(channel.url)
    session.merge(row)
    audit.record(session, Action.SECRET, f"Added the channel “{channel.name}”")


def change(key: str, minimum: str, *, wants_test: bool) -> None:
    severity = _severity(minimum)
    with write_transaction() as session:
        channel = get(key, session)
        changes.require_change(channel.choices, (str(severity), wants_test))
        session.merge(SavedChannel(key=key, name=channel.name, minimum=severity, wants_test=wants_test))
        audit.record(session, Action.SETTING, f"Changed what the channel “{channel.name}” is sent")


def remove(key: str) -> None:
    if any(channel.key == key for channel in from_environment()):
        raise InputError("This channel is set in SIGNWATCH_NOTIFY_URLS. Remove it there, and restart.")
    with write_transaction() as session:
        if not (row := session.get(SavedChannel, key)):
            raise UnchangedError("Nothing changed: that channel was already removed.")
        session.delete(row)
        audit.record(session, Action.SETTING, f"Removed the channel “{row.name}”")


def _require_new(session: Session, channel: Channel) -> None:
    for other in list_channels(session):
        if other.key == channel.key:
            raise UnchangedError(f"Nothing changed: that is already the channel “{other.name}”.")


def _key_of(url: str) -> str:
    return vault().derive(f"channel {url}")[:8].hex()


def _severity(typed: str) -> Severity:
    return choice(Severity, typed.strip() or Severity.WARNING, "The minimum severity")
