"""Sends notifications through Apprise. A channel's URL is a credential, so no error or log line repeats any of it."""

import inspect
import logging
import re
import sys
from collections.abc import Iterable
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from app.alerting.clients import http_client
from app.alerting.clients.apprise_urls import family_of, has_option, plugin_for
from app.alerting.rules.incidents import Severity
from app.alerting.rules.messages import Notification
from app.core.clients import failures, outbound
from app.core.rules.wording import markdown_text
from app.errors import InputError, SendError
from app.urls import parse_url

if TYPE_CHECKING:
    from apprise import NotifyBase

# Services that can resolve an alert, each with the plugin attribute that holds its deduplication key.
_INCIDENT_KEYS = {
    **dict.fromkeys("pagerduty firehydrant goalert ilert incidentio opsimate squadcast teampager".split(), "dedup"),
    **dict.fromkeys(("opsgenie", "jira", "amonit"), "alias"),
    "splunk": "entity_id",
    "signl4": "external_id",
    "pagertree": "thirdparty",
}
# Jira's alerts are Opsgenie's, under another address.
_GENIE = ("opsgenie", "jira")
_PAGERDUTY_SUMMARY = 1024


@lru_cache(maxsize=100)
def service_of(url: str) -> str | None:
    """The name of the service, or None for a URL that cannot be used."""
    try:
        return str(plugin_for(url).service_name)
    except InputError:
        return None


@lru_cache(maxsize=100)
def problem_of(url: str) -> str:
    try:
        plugin_for(url)
    except InputError as error:
        return str(error)
    return ""


def resolves_pages(url: str) -> bool:
    return family_of(plugin_for(url)) in _INCIDENT_KEYS


def send(url: str, notification: Notification) -> None:
    """An ending resolves each page that its incident opened on a paging service. Any other service gets it once."""
    for key in notification.earlier_keys if resolves_pages(url) else ():
        _send(url, notification._replace(key=key))
    _send(url, notification)


def _send(url: str, notification: Notification) -> None:
    import apprise

    # A redirect turns the POST into a GET, so a login page would seem to have taken the message.
    asset = apprise.AppriseAsset(app_id="signwatch", app_desc="signwatch", http_redirects=False)
    # Stops messages from loading Apprise's logo from another host.
    asset.image_url_mask = asset.image_url_logo = ""
    plugin = plugin_for(url, asset)
    outbound.set_up_requests()
    for option, limit in (("cto", "socket_connect_timeout"), ("rto", "socket_read_timeout")):
        if not has_option(url, option):
            setattr(plugin, limit, outbound.LONG_TIMEOUT)
    family, (title, body, severity, key, *_) = family_of(plugin), notification
    if family in _GENIE and severity is None:
        _close_by_alias(plugin, notification)
        return
    if family in _GENIE:
        key = _alias(key, severity)
        if not has_option(url, "priority"):
            plugin.priority = 1 if severity == Severity.CRITICAL else 3  # type: ignore[attr-defined]
    if family in _INCIDENT_KEYS:
        setattr(plugin, _INCIDENT_KEYS[family], key)
        # Several plugins never resolve an alert unless `action` is "map", which follows the notification type.
        if hasattr(plugin, "action") and not has_option(url, "action"):
            plugin.action = "map"
    # Declaring the body as text makes Apprise escape it for services that read HTML or Markdown.
    body_format = apprise.NotifyFormat.TEXT
    if family == "pagerduty":
        body = body[: _PAGERDUTY_SUMMARY - len(title) - 2]
    elif family == "workflows":
        title, body, body_format = markdown_text(title), _for_teams(body), apprise.NotifyFormat.MARKDOWN
    types = apprise.NotifyType
    # Only success resolves a page. Elsewhere it is shown in green, which an incident that was only closed is not.
    ending = types.SUCCESS if notification.is_recovery or family in _INCIDENT_KEYS else types.INFO
    kind = {Severity.WARNING: types.WARNING, Severity.CRITICAL: types.FAILURE, None: ending}[severity]
    _notify(plugin, body=body, title=title, notify_type=kind, body_format=body_format)


def _notify(plugin: "NotifyBase", **message: Any) -> None:
    import apprise

    seconds, errors = outbound.LONG_TIMEOUT, list[BaseException]()

    def keep_error(*_: object) -> None:
        # A plugin swallows its exception, but logs while it is handling it.
        if isinstance(error := sys.exception(), OSError):
            errors.append(error)

    notifier = apprise.Apprise(plugin, asset=plugin.asset, log_callback=keep_error, log_level=logging.DEBUG)
    with notifier.notify(**message, timeout=seconds) as result:
        if result.timeout_count:
            raise SendError(failures.no_answer(seconds))
        if not result:
            warnings = (entry.message for entry in result.logs() if entry.level != "DEBUG")
            raise failures.explain(errors[-1], seconds) if errors else SendError(_refusal(warnings))


def _alias(key: str, severity: Severity | None) -> str:
    """A repeated alias only raises an alert's count, never its priority, so a critical has its own."""
    return f"{key}-critical" if severity == Severity.CRITICAL else key


def _close_by_alias(plugin: Any, notification: Notification) -> None:
    """Apprise would close by the id of the request that opened the alert, which is not the alert's id."""
    addresses = getattr(inspect.getmodule(plugin), f"{family_of(plugin).upper()}_API_LOOKUP")
    for severity in Severity:
        reply = http_client.post(
            f"{addresses[plugin.region_name]}/{_alias(notification.key, severity)}/close?identifierType=alias",
            headers={"Authorization": f"GenieKey {plugin.apikey}"},
            json={"source": "signwatch", "note": notification.body},
        )
        if reply.status >= 300:
            raise SendError(failures.bad_status(reply.status))


def _for_teams(body: str) -> str:
    """A card runs single lines together, and makes a link only of Markdown's form. The last line is the link."""
    *lines, link = body.split("\n")
    last = f"[Open in signwatch]({link})" if parse_url(link) else markdown_text(link)
    return "\n\n".join((*map(markdown_text, lines), last))


def _refusal(warnings: Iterable[str]) -> str:
    if status := re.search(r"error[=: ]+([1-5][0-9]{2})\b", " ".join(warnings), re.IGNORECASE):
        return failures.bad_status(int(status[1]))
    return "The service did not accept the message. Check the channel's credentials and recipients."
