"""Sends notifications through Apprise. A channel's URL is a credential, so no error or log line repeats any of it."""

import logging
import re
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from app.alerting.rules.incidents import Severity
from app.alerting.rules.messages import Notification
from app.errors import InputError, SendError

if TYPE_CHECKING:
    from apprise import AppriseAsset, NotifyBase

TIMEOUT = 20

# Services that can resolve an alert, each with the plugin attribute that holds its deduplication key.
_INCIDENT_KEYS = {
    **dict.fromkeys("pagerduty firehydrant goalert ilert incidentio opsimate squadcast teampager".split(), "dedup"),
    **dict.fromkeys(("opsgenie", "jira", "amonit"), "alias"),
    "splunk": "entity_id",
    "signl4": "external_id",
    "pagertree": "thirdparty",
}
# These services close an alert by the id of the request that opened it, which Apprise keeps in a file.
_NEED_STORAGE = ("opsgenie", "jira")
_PAGERDUTY_SUMMARY = 1024
_UNKNOWN = (
    "That is not a URL that Apprise can use. It should look like mailtos://user:password@example.com, "
    "pagerduty://integration-key@api-key, or the webhook URL that Slack or Teams gives you."
)

# Apprise's warnings name hosts, recipients and parts of URLs, so they are kept out of the log.
_apprise_log = logging.getLogger("apprise")
_apprise_log.propagate = False
_apprise_log.setLevel(logging.WARNING)
_apprise_log.addHandler(logging.NullHandler())


@lru_cache(maxsize=100)
def service_of(url: str) -> str | None:
    """The name of the service, or None for a URL that cannot be used."""
    try:
        return str(_plugin(url).service_name)
    except InputError:
        return None


def check(url: str) -> None:
    _plugin(url)


def resolves_pages(url: str) -> bool:
    return _family(_plugin(url)) in _INCIDENT_KEYS


def send(url: str, notification: Notification, *, memory: Path) -> None:
    import apprise

    family = _family(_plugin(url))
    storage = {"storage_path": str(memory), "storage_mode": "flush"} if family in _NEED_STORAGE else {}
    asset = apprise.AppriseAsset(app_id="signwatch", app_desc="signwatch", **storage)  # type: ignore[arg-type]
    # Stops messages from loading Apprise's logo from another host.
    asset.image_url_mask = asset.image_url_logo = ""
    plugin = _plugin(url, asset)
    if family in _INCIDENT_KEYS:
        setattr(plugin, _INCIDENT_KEYS[family], notification.key)
        # Several plugins never resolve an alert unless `action` is "map", which follows the notification type.
        if hasattr(plugin, "action") and not re.search("[?&]action=", url, re.IGNORECASE):
            plugin.action = "map"
    body = notification.body
    if family == "pagerduty":
        body = body[: _PAGERDUTY_SUMMARY - len(notification.title) - 2]
    types = apprise.NotifyType
    kinds = {Severity.WARNING: types.WARNING, Severity.CRITICAL: types.FAILURE, None: types.SUCCESS}
    kind = kinds[notification.severity]
    sender = apprise.Apprise(plugin, asset=asset)
    # Declaring the body as text makes Apprise escape it for services that read HTML or Markdown.
    with sender.notify(
        body, notification.title, kind, body_format=apprise.NotifyFormat.TEXT, timeout=TIMEOUT
    ) as result:
        if result.timeout_count:
            raise SendError(f"The service did not answer within {TIMEOUT} seconds.")
        if not result:
            raise SendError(_reason(entry.message for entry in result.logs()))


def _plugin(url: str, asset: "AppriseAsset | None" = None) -> "NotifyBase":
    # Imported lazily: Apprise costs time and memory, and an installation without channels does not need it.
    import apprise

    try:
        plugin = apprise.Apprise.instantiate(url, asset=asset)
    except Exception:
        # Each plugin parses its own URLs, and some raise on a strange one.
        plugin = None
    if plugin is None:
        raise InputError(_UNKNOWN)
    return plugin


def _family(plugin: "NotifyBase") -> str:
    return type(plugin).__module__.rpartition(".")[2]


def _reason(warnings: Iterable[str]) -> str:
    text = " ".join(warnings)
    if status := re.search(r"error[=: ]+([1-5][0-9]{2})\b", text, re.IGNORECASE):
        return f"The service answered with status {status[1]}."
    if "connection" in text.lower():
        return "The connection failed or was turned down. Check the host, the port, TLS and the login."
    return "The service did not accept the message. Check the URL's credentials and recipients."
