"""An OpenID Connect provider as it is set up here, and what its discovery document must offer."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from app.core.rules.roles import Role
from app.core.rules.validation import choice
from app.errors import InputError, SendError

ISSUER, CLIENT_ID, SECRET, DOMAINS, ROLE = NAMES = (
    "signwatch_oidc_issuer",
    "signwatch_oidc_client_id",
    "signwatch_oidc_client_secret",
    "signwatch_oidc_domains",
    "signwatch_oidc_role",
)
DISCOVERY = "/.well-known/openid-configuration"
_GOOGLE = "accounts.google.com"
# Entra ID's issuers for many tenants. Their discovery documents have a placeholder where these words are.
_ANY_TENANT = re.compile(r"/(common|organizations)/v2\.0$")
_AUTH_METHODS = ("client_secret_basic", "client_secret_post")
_A_YEAR = 365 * 86400


@dataclass(frozen=True)
class Provider:
    # With no slash at the end, though the provider's own spelling may have one.
    issuer: str
    client_id: str
    client_secret: str = field(repr=False)
    domains: frozenset[str]
    # The role of a user created on first login. None admits existing users only.
    newcomers_role: Role | None

    @property
    def is_google(self) -> bool:
        return urlsplit(self.issuer).hostname == _GOOGLE

    @property
    def is_entra(self) -> bool:
        """Told by the path, since each national cloud has its own host. Tenants for customers have other rules."""
        parts = urlsplit(self.issuer)
        is_for_customers = (parts.hostname or "").endswith((".ciamlogin.com", ".b2clogin.com"))
        return bool(re.fullmatch(r"/([0-9a-f-]{36}|common|organizations)/v2\.0", parts.path)) and not is_for_customers

    @property
    def is_multi_tenant(self) -> bool:
        return self.is_entra and bool(_ANY_TENANT.search(self.issuer))

    @property
    def scope(self) -> str:
        # Entra ID gives the sign-in name and the object id only with `profile`.
        return "openid email profile" if self.is_entra else "openid email"

    def allows(self, email: str) -> bool:
        return email.partition("@")[2] in self.domains

    def spellings(self, tenant: object = "{tenantid}") -> set[str]:
        """How the provider may name itself: in its discovery document, or in a token from that Entra ID tenant."""
        issuer = _ANY_TENANT.sub(lambda _: f"/{tenant}/v2.0", self.issuer) if self.is_multi_tenant else self.issuer
        return {issuer, f"{issuer}/"} | ({urlsplit(issuer).netloc} if self.is_google else set())

    def login_parameters(self, *, reauthenticate: bool) -> dict[str, str]:
        if self.is_google:
            # Google supports no request to reauthenticate.
            return {}
        # Any `max_age` obliges the provider to send `auth_time`, so ordinary logins show whether it can.
        return {"prompt": "login", "max_age": "0"} if reauthenticate else {"max_age": str(_A_YEAR)}

    def as_settings(self) -> dict[str, str]:
        domains, role = ", ".join(sorted(self.domains)), str(self.newcomers_role or "")
        return dict(zip(NAMES, (self.issuer, self.client_id, self.client_secret, domains, role), strict=True))


def from_settings(values: Mapping[str, str]) -> Provider:
    issuer, client_id, secret, domains, role = (values[name] for name in NAMES)
    allowed = frozenset(one.removeprefix("@") for one in re.findall(r"[^\s,;]+", domains.lower()))
    if not _is_safe_address(issuer):
        raise InputError("The issuer (SIGNWATCH_OIDC_ISSUER) is an https address, such as https://accounts.google.com.")
    if not client_id:
        raise InputError("Give the client id (SIGNWATCH_OIDC_CLIENT_ID) that your provider made for signwatch.")
    if not secret:
        raise InputError("Paste the client secret (SIGNWATCH_OIDC_CLIENT_SECRET) for this issuer.")
    if any("@" in domain for domain in allowed):
        raise InputError(
            "The allowed domains (SIGNWATCH_OIDC_DOMAINS) take no email address, since a domain covers everyone at it. "
            "To let in one person, give their domain, turn away those who are not users yet, and invite them."
        )
    if not allowed or not all(re.fullmatch(r"[\w-]+(\.[\w-]+)+", domain) for domain in allowed):
        raise InputError("List the allowed domains (SIGNWATCH_OIDC_DOMAINS) in full, as in: example.com, example.org")
    return Provider(plain_issuer(issuer), client_id, secret, allowed, choice(Role, role, "A role") if role else None)


def plain_issuer(typed: str) -> str:
    """Also takes the address of the discovery document."""
    if not _is_safe_address(typed):
        return typed
    parts = urlsplit(typed)
    return f"{parts.scheme}://{parts.netloc.lower()}{parts.path.rstrip('/').removesuffix(DISCOVERY).rstrip('/')}"


def check_discovery(provider: Provider, document: Mapping[str, Any]) -> None:
    if (named := str(document.get("issuer"))) not in provider.spellings():
        is_entra_v1 = named.startswith("https://sts.windows.net/")
        remedy = "Add /v2.0 to the issuer." if is_entra_v1 else "The two must be the same."
        raise SendError(f"The provider names its issuer {named!r:.200}, not {provider.issuer!r}. {remedy}")
    optional = filter(document.get, ("jwks_uri", "userinfo_endpoint"))
    for name in ("authorization_endpoint", "token_endpoint", *optional):
        if not _is_safe_address(str(document.get(name))):
            raise SendError(f"The provider's discovery document has no https address for {name}.")


def auth_method(document: Mapping[str, Any]) -> str:
    """How to send the client secret. A provider that lists no method takes the first."""
    offered = document.get("token_endpoint_auth_methods_supported") or _AUTH_METHODS
    if method := next((method for method in _AUTH_METHODS if method in offered), None):
        return method
    raise SendError(f"The provider takes no client secret. signwatch needs {' or '.join(_AUTH_METHODS)}.")


def _is_safe_address(url: str) -> bool:
    with suppress(ValueError):
        parts = urlsplit(url)
        is_plain = url.isprintable() and " " not in url and "@" not in parts.netloc and parts.port != 0
        is_local = parts.scheme == "http" and parts.hostname in ("localhost", "127.0.0.1", "::1")
        return bool(is_plain and parts.hostname and (parts.scheme == "https" or is_local))
    return False
