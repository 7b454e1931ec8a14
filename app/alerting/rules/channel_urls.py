"""Builds a channel's Apprise URL from the fields of its service's form."""

import re
from collections.abc import Callable, Mapping
from enum import StrEnum
from urllib.parse import quote, urlencode

from app.core.rules.validation import choice, clean_email, whole_number
from app.errors import InputError

MAX_URL = 4000
_MAIL_PORTS = {"starttls": 587, "ssl": 465, "insecure": 25}
_HOST = re.compile(r"[a-z0-9_-]+(\.[a-z0-9_-]+)*")
# A bare address, a name with its address, or anything else. `email.utils` would join neighbours that lack a comma.
_RECIPIENT = re.compile(r'([^\s,;<>"@]+@[^\s,;<>"]+)|(?:"[^"]*"\s*|[^\s,;<>"@][^,;<>"@]*)?<([^<>]*)>|[^\s,;]+')
_SLACK_URL = re.compile(r"https://hooks\.slack(-gov)?\.com/\S+", re.IGNORECASE)
_TEAMS_URL = re.compile(r"https://\S+/workflows/[\w-]+/triggers/manual/paths/invoke/?\?\S*sig=\S+", re.IGNORECASE)


class Service(StrEnum):
    EMAIL = "email"
    SLACK = "slack"
    TEAMS = "teams"
    PAGERDUTY = "pagerduty"
    OTHER = "other"

    @property
    def label(self) -> str:
        return "PagerDuty" if self is Service.PAGERDUTY else self.capitalize()


def build(service: Service, fields: Mapping[str, str]) -> str:
    if len(fields.get("url", "")) > MAX_URL or len(url := _BUILDERS[service](fields)) > MAX_URL:
        raise InputError(f"That is too long: a channel's URL has at most {MAX_URL:,} characters.")
    return url


def _email(fields: Mapping[str, str]) -> str:
    host, user = fields.get("host", "").strip().lower(), fields.get("user", "").strip()
    # Spaces can be part of a password, but a line ending comes only from pasting.
    password = fields.get("password", "").strip("\r\n")
    if not _HOST.fullmatch(host):
        raise InputError("The SMTP server is a host name alone, such as smtp.example.com. The port has its own field.")
    if bool(user) != bool(password):
        raise InputError("Give both the user name and the password, or neither.")
    mode = choice(_MAIL_PORTS, fields.get("encryption") or "starttls", "The encryption")
    typed_port = fields.get("port", "").strip() or _MAIL_PORTS[mode]
    port = whole_number(typed_port, "The port is a number from 1 to 65535.", most=65535)
    senders, recipients = _addresses(fields.get("sender", ""), "From"), _addresses(fields.get("recipients", ""), "To")
    if len(senders) > 1:
        raise InputError("From takes one address.")
    # Options lose their outer spaces, so the login cannot be one. `smtp` stops Apprise from guessing the server.
    login = f"{quote(user, safe='')}:{quote(password, safe='')}@" if user else ""
    options = {"smtp": host, "mode": mode, "from": senders[0], "to": ",".join(recipients)}
    return f"mailto://{login}{host}:{port}?{urlencode(options, quote_via=quote)}"


def _addresses(typed: str, label: str) -> list[str]:
    """Takes commas, semicolons or spaces between addresses, and `Name <address>` as mail programs copy it."""
    if len(typed) > MAX_URL:
        raise InputError(f"{label} is too long: it takes at most {MAX_URL:,} characters.")
    found = [bare or named for bare, named in _RECIPIENT.findall(typed)]
    try:
        return list(dict.fromkeys(map(clean_email, found or [""])))
    except InputError:
        raise InputError(f"{label} needs an email address, such as name@example.com.") from None


def _slack(fields: Mapping[str, str]) -> str:
    if not _SLACK_URL.fullmatch(url := fields.get("url", "")):
        raise InputError("That is not a Slack webhook URL. It starts with https://hooks.slack.com/.")
    return url


def _teams(fields: Mapping[str, str]) -> str:
    if not _TEAMS_URL.fullmatch(url := fields.get("url", "")):
        raise InputError(
            "That is not the whole URL of a Teams workflow, which has /workflows/ and sig= in it. "
            "An Office 365 connector's URL (webhook.office.com) cannot be used."
        )
    return url


def _pagerduty(fields: Mapping[str, str]) -> str:
    key = fields.get("integration_key", "").strip()
    if not re.fullmatch(r"[A-Za-z0-9]{32}", key):
        raise InputError("An integration key is 32 letters and digits. It is not one of PagerDuty's API access keys.")
    # Apprise insists on an API key as well, which PagerDuty's Events API does not use.
    return f"pagerduty://{key}@unused?region={choice(('us', 'eu'), fields.get('region') or 'us', 'The region')}"


def _other(fields: Mapping[str, str]) -> str:
    url = fields.get("url", "")
    if len(url.split()) != 1 or not url.isprintable():
        raise InputError("Paste one URL, with nothing else around it. Write a space inside it as %20.")
    return url


_BUILDERS: dict[Service, Callable[[Mapping[str, str]], str]] = {
    Service.EMAIL: _email,
    Service.SLACK: _slack,
    Service.TEAMS: _teams,
    Service.PAGERDUTY: _pagerduty,
    Service.OTHER: _other,
}
