"""Single sign-on by OpenID Connect: saving its settings, and letting people in."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from sqlalchemy.orm import Session

from app.config import unquoted
from app.core import changes, saved_settings
from app.core.context import set_actor
from app.core.store import counters
from app.core.store.counters import Key
from app.core.store.transactions import reader, write_transaction
from app.errors import InputError, SendError, UnchangedError
from app.users import logins, management
from app.users.rules import identity
from app.users.rules.identity import Identity
from app.users.rules.provider import CLIENT_ID, ISSUER, NAMES, SECRET, Provider, from_settings, plain_issuer
from app.users.store.users import User, find_user

if TYPE_CHECKING:
    from app.users.clients.openid import Client


class StaleSignOnError(InputError):
    """The provider has not shown that it authenticated the person since a screen was limited."""


@dataclass(frozen=True)
class SignOn:
    """Whom the provider has just vouched for."""

    provider: Provider
    who: Identity
    authenticated_at: float | None


def is_configured() -> bool:
    return bool(saved_settings.value(ISSUER))


def working() -> Provider | None:
    """None while single sign-on is off, or its settings are incomplete."""
    with suppress(InputError):
        return _current()
    return None


def is_open_to(email: str) -> bool:
    return bool((provider := working()) and provider.allows(email))


def problem() -> str:
    try:
        if is_configured():
            _current()
    except InputError as error:
        return str(error)
    return ""


def save(typed: Mapping[str, str], redirect_uri: str) -> bool:
    """Returns whether the provider was tried. Changing only who may enter must work while the provider is down."""
    saved = saved_settings.values(NAMES)
    values = saved | {
        name: unquoted(typed.get(name, "")) for name in NAMES if not saved_settings.is_from_environment(name)
    }
    if not values[SECRET]:
        changes.require_seen((SECRET, saved[SECRET]))
    # The page never shows the secret, so blank means "keep it", except that it must never go to a new issuer.
    if is_same_issuer := plain_issuer(values[ISSUER]) == plain_issuer(saved[ISSUER]):
        values[SECRET] = values[SECRET] or saved[SECRET]
    elif saved_settings.is_from_environment(SECRET):
        raise InputError("The client secret comes from the environment, so set SIGNWATCH_OIDC_ISSUER there too.")
    provider = from_settings(values)
    if provider == working():
        raise UnchangedError(changes.NOTHING_CHANGED)
    if is_new_client := not is_same_issuer or any(values[name] != saved[name] for name in (CLIENT_ID, SECRET)):
        try:
            _client(provider, redirect_uri).check()
        except SendError as error:
            raise InputError(f"Not saved. {error}") from None
    saved_settings.save(provider.as_settings())
    return is_new_client


def switch_off() -> list[str]:
    """Deletes the settings. Returns the addresses of those who now have no way to log in."""
    if saved_settings.is_from_environment(ISSUER):
        raise InputError("SIGNWATCH_OIDC_ISSUER keeps single sign-on on. Remove it from the environment, and restart.")
    saved_settings.save(dict.fromkeys(NAMES, ""), unchanged="Nothing changed: single sign-on is already off.")
    return [
        user.email
        for user in management.list_users()
        if user.sso_subject and not (user.password_hash or user.disabled_at)
    ]


def can_reauthenticate() -> bool:
    """Whether the provider has been seen to send `auth_time`, without which a fresh sign-in cannot be verified."""
    return bool((provider := working()) and _reports_auth_time(provider))


def begin(redirect_uri: str, *, reauthenticate: bool) -> dict[str, str]:
    """The provider's `url`, and the `state`, `nonce` and `code_verifier` that the browser's session must keep."""
    return _client(_current(), redirect_uri).begin_login(reauthenticate=reauthenticate)


def finish(redirect_uri: str, answer: Mapping[str, str], *, nonce: str, code_verifier: str) -> SignOn:
    provider, asked_at = _current(), datetime.now(UTC)
    claims = _client(provider, redirect_uri).claims(answer, nonce=nonce, code_verifier=code_verifier)
    return SignOn(provider, identity.identify(provider, claims), identity.authenticated_at(provider, claims, asked_at))


def preview(sign_on: SignOn) -> str:
    """What `log_in` would do, changing nothing."""
    user = _user_for(reader(), sign_on)
    return f"{user.email} would {'log in' if user.id else 'be added'} as {user.role}."


def require_invitee(sign_on: SignOn, user_id: int) -> None:
    """The invited address is not named, because anyone can put a user's id in the link."""
    user = find_user(reader(), sign_on.who.email)
    if not user or user.id != user_id:
        raise InputError(
            f"The provider knows you as {sign_on.who.email}, but the invitation is for another address. "
            "Switch accounts at the provider, or open the invitation again and choose a password."
        )


def log_in(sign_on: SignOn, *, browser_limited_at: datetime | None) -> logins.SessionUser:
    provider, who = sign_on.provider, sign_on.who
    if sign_on.authenticated_at is not None and not _reports_auth_time(provider):
        with write_transaction() as session:
            counters.write(session, Key.REPORTS_AUTH_TIME, 1, of=provider.issuer)
    if is_checked := _reports_auth_time(provider):
        _check_authenticated_since(sign_on.authenticated_at, browser_limited_at, logins.last_limited_at(who.email))
    set_actor(who.email)
    with write_transaction() as session:
        if not (user := _user_for(session, sign_on)).id:
            management.admit(session, user, "Single sign-on added")
        user.sso_subject, user.link_hash = who.subject, None
    return logins.start(user, limited=bool(browser_limited_at) and not is_checked)


def _current() -> Provider:
    if not is_configured():
        raise InputError("Single sign-on is switched off. Use a password.")
    return from_settings(saved_settings.values(NAMES))


def _client(provider: Provider, redirect_uri: str) -> "Client":
    # Imported on first use: Authlib is large, and most workers never need it.
    from app.users.clients.openid import Client

    return Client(provider, redirect_uri)


def _user_for(session: Session, sign_on: SignOn) -> User:
    """A newcomer is not saved yet, and so has no id."""
    provider, email = sign_on.provider, sign_on.who.email
    if not (user := find_user(session, email)):
        if not provider.newcomers_role:
            raise InputError(f"{email} is not a user here yet. Ask an admin to invite you.")
        return User(email=email, role=provider.newcomers_role, created_at=datetime.now(UTC))
    if user.disabled_at:
        raise InputError(f"{email} is disabled here. Ask an admin.")
    # An address can pass to a new colleague, who must not inherit the old one's role.
    if (user.sso_subject or "").startswith(f"{provider.issuer} ") and user.sso_subject != sign_on.who.subject:
        raise InputError(f"{email} belonged to another account at your provider. Ask an admin to reset it.")
    return user


def _check_authenticated_since(authenticated_at: float | None, *limits: datetime | None) -> None:
    # A missing `auth_time` fails too, since whoever holds the browser can drop `max_age` from the request.
    if any(limit and (authenticated_at or 0) <= limit.timestamp() for limit in limits):
        raise StaleSignOnError(
            "A screen was limited to viewing, and your identity provider did not confirm that you have signed in "
            "since. Sign out there and try again, or use a password."
        )


def _reports_auth_time(provider: Provider) -> bool:
    return bool(counters.read(reader(), Key.REPORTS_AUTH_TIME, of=provider.issuer))
