"""Single sign-on by OpenID Connect: its settings, and whom it lets in."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any
from urllib.parse import urlsplit

from app.config import unquoted
from app.core import saved_settings
from app.core.context import set_actor
from app.core.rules.roles import Role
from app.core.rules.validation import choice, clean_email
from app.core.store import counters
from app.core.store.counters import Key
from app.core.store.transactions import reader, write_transaction
from app.errors import InputError
from app.urls import parse_url
from app.users import logins, management
from app.users.store.users import User, find_user

NAMES = (
    "signwatch_oidc_issuer",
    "signwatch_oidc_client_id",
    "signwatch_oidc_client_secret",
    "signwatch_oidc_domains",
    "signwatch_oidc_role",
)
DISCOVERY = "/.well-known/openid-configuration"
_ISSUER, _, _SECRET, _, _ = NAMES
_GOOGLE = "accounts.google.com"
_GMAIL = ("gmail.com", "googlemail.com")
_A_YEAR = 365 * 86400


class StaleSignOnError(InputError):
    """The provider has not shown that it authenticated the person since a screen was limited."""


@dataclass(frozen=True)
class Provider:
    issuer: str
    client_id: str
    client_secret: str = field(repr=False)
    domains: frozenset[str]
    # The role of a user created on first login. None admits existing users only.
    newcomers_role: Role | None

    @property
    def is_google(self) -> bool:
        return urlsplit(self.issuer).hostname == _GOOGLE


def is_configured() -> bool:
    return bool(saved_settings.value(_ISSUER))


def current() -> Provider:
    """Raises InputError, naming the setting, while single sign-on cannot work."""
    return _checked(saved_settings.values(NAMES))


def problem() -> str:
    try:
        if is_configured():
            current()
    except InputError as error:
        return str(error)
    return ""


def save(typed: Mapping[str, str]) -> None:
    saved = saved_settings.values(NAMES)
    values = saved | {
        name: unquoted(typed.get(name, "")) for name in NAMES if not saved_settings.is_from_environment(name)
    }
    # The page never shows the secret, so blank means "keep it", except that it must never go to a new issuer.
    if values[_ISSUER] != saved[_ISSUER] and saved_settings.is_from_environment(_SECRET):
        raise InputError("The client secret comes from the environment, so set SIGNWATCH_OIDC_ISSUER there too.")
    if values[_ISSUER] == saved[_ISSUER]:
        values[_SECRET] = values[_SECRET] or saved[_SECRET]
    _checked(values)
    saved_settings.save(values)


def switch_off() -> None:
    saved_settings.save(dict.fromkeys(NAMES, ""))


def can_reauthenticate() -> bool:
    """Whether the provider has been seen to send `auth_time`, without which a fresh sign-in cannot be verified."""
    with suppress(InputError):
        return _reports_auth_time(current())
    return False


def request_parameters(provider: Provider, *, reauthenticate: bool) -> dict[str, str]:
    if provider.is_google:
        # Google supports no request to reauthenticate.
        return {}
    # Any `max_age` obliges the provider to send `auth_time`, so ordinary logins show whether it can.
    return {"prompt": "login", "max_age": "0"} if reauthenticate else {"max_age": str(_A_YEAR)}


def with_userinfo(claims: Mapping[str, Any], userinfo: Mapping[str, Any]) -> dict[str, Any]:
    """Adds the email address to an ID token that lacks one. Nothing else is taken, as userinfo is seldom signed."""
    if userinfo.get("sub") != claims["sub"]:
        raise InputError("Your identity provider answered for two different accounts. Try again, or tell an admin.")
    return {**claims, "email": userinfo.get("email"), "email_verified": userinfo.get("email_verified")}


def log_in(
    provider: Provider, claims: Mapping[str, Any], *, browser_limited_at: datetime | None, asked_at: datetime
) -> logins.SessionUser:
    """`claims` must come from an ID token that has been validated, and `asked_at` from just before it was fetched."""
    if not isinstance(claims.get("email"), str) or claims.get("email_verified") not in (True, "true"):
        raise InputError("Your identity provider did not vouch for your email address. Verify it there first.")
    email, subject = clean_email(claims["email"]), f"{provider.issuer} {claims['sub']}"
    if email.partition("@")[2] not in provider.domains:
        raise InputError(f"{email} is not at a domain that may log in here. Use your work account.")
    if provider.is_google:
        _check_hosted_domain(provider, email, claims.get("hd"))
    authenticated_at = None if provider.is_google else _authenticated_at(claims, asked_at)
    if authenticated_at is not None and not _reports_auth_time(provider):
        with write_transaction() as session:
            counters.write(session, Key.REPORTS_AUTH_TIME, 1, of=provider.issuer)
    if is_checked := _reports_auth_time(provider):
        _check_authenticated_since(authenticated_at, browser_limited_at, logins.last_limited_at(email))
    set_actor(email)
    with write_transaction() as session:
        if not (user := find_user(session, email)):
            if not provider.newcomers_role:
                raise InputError(f"{email} is not a user here yet. Ask an admin to invite you.")
            user = User(email=email, role=provider.newcomers_role, created_at=asked_at)
            management.admit(session, user, "Single sign-on added")
        # An address can pass to a new colleague, who must not inherit the old one's role.
        if user.sso_subject and user.sso_subject.startswith(f"{provider.issuer} ") and user.sso_subject != subject:
            raise InputError(f"{email} belonged to another account at your provider. Ask an admin to reset it.")
        user.sso_subject, user.link_hash = subject, None
    return logins.start(user, limited=bool(browser_limited_at) and not is_checked)


def _check_hosted_domain(provider: Provider, email: str, hosted_domain: object) -> None:
    """Requires a Workspace account: a personal Google account can keep a former work address as verified."""
    if email.partition("@")[2] in _GMAIL:
        return
    if not hosted_domain:
        raise InputError(f"{email} is a personal Google account. Use one that your Google Workspace manages.")
    if str(hosted_domain).lower() not in provider.domains:
        raise InputError(f"{email} is managed by {hosted_domain}, which is not an allowed domain. An admin can add it.")


def _authenticated_at(claims: Mapping[str, Any], asked_at: datetime) -> float | None:
    if not isinstance(auth_time := claims.get("auth_time"), int | float):
        return None
    # A provider whose clock is ahead would otherwise make an old sign-in look new.
    return float(auth_time - max(0, claims["iat"] - asked_at.timestamp()))


def _check_authenticated_since(authenticated_at: float | None, *limits: datetime | None) -> None:
    # A missing `auth_time` fails too, since whoever holds the browser can drop `max_age` from the request.
    if any(limit and (authenticated_at or 0) <= limit.timestamp() for limit in limits):
        raise StaleSignOnError(
            "A screen was limited to viewing, and your identity provider did not confirm that you have signed in "
            "since. Sign out there and try again, or use a password."
        )


def _reports_auth_time(provider: Provider) -> bool:
    return bool(counters.read(reader(), Key.REPORTS_AUTH_TIME, of=provider.issuer))


def _checked(values: Mapping[str, str]) -> Provider:
    issuer, client_id, secret, domains, role = (values[name] for name in NAMES)
    allowed = frozenset(re.findall(r"[^\s,;@]+", domains.lower()))
    if not _is_safe_address(issuer):
        raise InputError("The issuer (SIGNWATCH_OIDC_ISSUER) is an https address, such as https://accounts.google.com.")
    if not client_id:
        raise InputError("Give the client id (SIGNWATCH_OIDC_CLIENT_ID) that your provider made for signwatch.")
    if not secret:
        raise InputError("Paste the client secret (SIGNWATCH_OIDC_CLIENT_SECRET) for this issuer.")
    if not allowed or not all(re.fullmatch(r"[\w-]+(\.[\w-]+)+", domain) for domain in allowed):
        raise InputError("List the allowed domains (SIGNWATCH_OIDC_DOMAINS) in full, as in: example.com, example.org")
    issuer = issuer.rstrip("/").removesuffix(DISCOVERY)
    return Provider(issuer, client_id, secret, allowed, choice(Role, role, "A role") if role else None)


def _is_safe_address(url: str) -> bool:
    parts = parse_url(url)
    return parts is not None and (parts.scheme == "https" or parts.hostname in ("localhost", "127.0.0.1", "::1"))
