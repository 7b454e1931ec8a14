"""Whom a provider vouches for, judged from the claims of an ID token that has been validated."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from app.errors import InputError
from app.users.rules.provider import Provider

Claims = Mapping[str, Any]
_GMAIL = ("gmail.com", "googlemail.com")
_PERSONAL_MICROSOFT_ACCOUNTS = "9188040d-6c67-4c5b-b112-36a304b66dad"
_TENANT_IN_URL = re.compile(r"https?://[^/]+/([0-9a-f-]{36})(/|/v2\.0)?")


@dataclass(frozen=True)
class Identity:
    email: str
    # The issuer and its id for the account, which outlasts the address.
    subject: str


def needs_userinfo(provider: Provider, claims: Claims) -> bool:
    """Some providers, such as Okta, leave the email claims out of the ID token. Entra ID's userinfo adds nothing."""
    return not provider.is_entra and not {"email", "email_verified"} <= claims.keys()


def with_userinfo(claims: Claims, userinfo: Claims) -> Claims:
    """Takes the address and its verification together. Nothing else is taken, as userinfo is seldom signed."""
    return {**claims, "email": userinfo.get("email"), "email_verified": userinfo.get("email_verified")}


def identify(provider: Provider, claims: Claims) -> Identity:
    email = _entra_address(provider, claims) if provider.is_entra else _verified_address(claims)
    if not provider.allows(email):
        raise InputError(f"{email} is not at a domain that may log in here. Use your work account.")
    if provider.is_google:
        _check_hosted_domain(provider, email, claims.get("hd"))
    # Entra ID's `sub` changes when signwatch is registered anew.
    account = f"{claims.get('tid')}/{claims['oid']}" if provider.is_entra and "oid" in claims else claims["sub"]
    return Identity(email, f"{provider.issuer} {account}")


def authenticated_at(provider: Provider, claims: Claims, asked_at: datetime) -> float | None:
    if provider.is_google or not isinstance(auth_time := claims.get("auth_time"), int | float):
        return None
    # A provider whose clock is ahead would otherwise make an old sign-in look new.
    return float(auth_time - max(0, claims["iat"] - asked_at.timestamp()))


def _verified_address(claims: Claims) -> str:
    email, verified = _address(claims, "email"), claims.get("email_verified")
    if verified is None:
        raise InputError(f"The provider did not vouch for {email}: it sent no email_verified claim. Tell an admin.")
    if not _is_true(verified):
        raise InputError(
            f"The provider marks {email} as unverified (email_verified is false). Verify it there, "
            "or ask an admin to have the provider vouch for the directory's addresses."
        )
    return email


def _entra_address(provider: Provider, claims: Claims) -> str:
    """Any tenant can put any address in `email`, so it counts only if `xms_edov` says that the domain is theirs."""
    home = _home_tenant(claims)
    if home in (None, _PERSONAL_MICROSOFT_ACCOUNTS):
        # A personal account can keep a former work address, and Microsoft still calls it verified.
        raise InputError("That Microsoft account is not managed by an organisation in Entra ID. Use your work account.")
    is_guest = home != claims["tid"]
    if is_guest and provider.is_multi_tenant:
        raise InputError("You signed in as another organisation's guest. Sign in to your own.")
    if _is_true(claims.get("xms_edov")):
        return _address(claims, "email")
    if is_guest or provider.is_multi_tenant:
        who = "a guest's address" if is_guest else "an address through an issuer that every tenant shares"
        raise InputError(
            f"Entra ID vouches for {who} only with the xms_edov claim, which was "
            f"{'false' if 'xms_edov' in claims else 'not sent. An admin can add it as an optional claim'}."
        )
    # A member's sign-in name is unique, is set by the tenant's admins, and is at a domain that the tenant has verified.
    return _address(claims, "preferred_username")


def _home_tenant(claims: Claims) -> str | None:
    """The tenant that manages the account, if one is known to. `idp` is absent for the token's own tenant."""
    named = _TENANT_IN_URL.fullmatch(str(claims.get("idp", claims["iss"])))
    if not named or "tid" not in claims or (named[1] == claims["tid"] and _is_true(claims.get("acct"))):
        return None
    return named[1]


def _check_hosted_domain(provider: Provider, email: str, hosted_domain: object) -> None:
    """Requires a Workspace account: a personal Google account can keep a former work address as verified."""
    if email.partition("@")[2] in _GMAIL:
        return
    if not hosted_domain:
        raise InputError(f"{email} is a personal Google account. Use one that your Google Workspace manages.")
    if str(hosted_domain).lower() not in provider.domains:
        raise InputError(f"{email} is managed by {hosted_domain}, which is not an allowed domain. An admin can add it.")


def _address(claims: Claims, name: str) -> str:
    text = claims.get(name)
    if not (isinstance(text, str) and text.isprintable() and re.fullmatch(r"[^@\s<>]{1,64}@[^@\s<>]{1,189}", text)):
        raise InputError(f"The provider sent no email address in the {name} claim. Ask an admin to check your account.")
    # The Kelvin sign would lower to "k", and so spell someone else's address.
    return "".join(letter if letter == "\N{KELVIN SIGN}" else letter.lower() for letter in text)


def _is_true(claim: object) -> bool:
    """Some providers send their booleans as strings."""
    return str(claim).lower() in ("true", "1")
