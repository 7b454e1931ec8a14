"""Calls to an OpenID Connect provider, by Authlib. Every failure is a SendError that names its cause and no secret."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any
from urllib.parse import quote

from authlib.integrations.base_client import BaseApp, FrameworkIntegration, OAuth2Mixin, OAuthError, OpenIDMixin
from authlib.integrations.base_client.errors import InvalidIDTokenError, InvalidUserInfoError
from authlib.integrations.requests_client import OAuth2Session
from authlib.oauth2.claims import ClaimsOption
from joserfc import jws
from joserfc.errors import JoseError
from joserfc.jwk import OctKey

from app.core.clients import outbound
from app.core.clients.failures import CallError, bad_status
from app.errors import SendError
from app.users.rules import identity
from app.users.rules.provider import DISCOVERY, Provider, auth_method, check_discovery

# A token is fetched straight from the provider and bound to one login by its nonce, so a wide margin costs nothing.
_CLOCK_MINUTES = 10
# Auth0 and Keycloak use the last two for a wrong secret.
_WRONG_CLIENT = ("invalid_client", "access_denied", "unauthorized_client")


class _App(OAuth2Mixin, OpenIDMixin, BaseApp[Any]):
    """Authlib's client without its Flask half, which reads the request."""

    client_cls = OAuth2Session


class Client:
    """Making one reads the provider's discovery document."""

    def __init__(self, provider: Provider, redirect_uri: str) -> None:
        self._provider, self._redirect_uri = provider, redirect_uri
        # Read here because Authlib would refuse the `{tenantid}` in the issuer of Entra ID's shared documents.
        self._metadata = _fetch_json(provider.issuer + DISCOVERY, "discovery document")
        check_discovery(provider, self._metadata)
        self._method = auth_method(self._metadata)
        options = {"scope": provider.scope, "code_challenge_method": "S256", "token_endpoint_auth_method": self._method}
        self._app = _App(
            FrameworkIntegration("provider"),
            client_id=provider.client_id,
            client_secret=provider.client_secret,
            client_kwargs=options | outbound.authlib_options(),
            compliance_fix=lambda session: session.register_compliance_hook("access_token_response", _raise_refusal),
        )
        self._app.server_metadata = self._metadata

    def begin_login(self, *, reauthenticate: bool) -> dict[str, str]:
        """The `url` to send the browser to, and the `state`, `nonce` and `code_verifier` to keep until it is back."""
        parameters = self._provider.login_parameters(reauthenticate=reauthenticate)
        return dict(self._app.create_authorization_url(self._redirect_uri, **parameters))

    def claims(self, answer: Mapping[str, str], *, nonce: str, code_verifier: str) -> identity.Claims:
        """`answer` is the query that the browser came back with."""
        if "error" in answer:
            reason = self._quoted(answer["error"], answer.get("error_description"))
            raise SendError(f"The provider refused the login ({reason}).")
        with self._calling("token endpoint"):
            token = self._redeem(answer.get("code", ""), code_verifier)
            if "id_token" not in token:
                raise SendError("The provider sent no ID token. Allow signwatch the openid scope there.")
            claims = token["userinfo"] = self._validated(token, nonce)
        if not (identity.needs_userinfo(self._provider, claims) and self._metadata.get("userinfo_endpoint")):
            return claims
        with self._calling("userinfo endpoint"):
            return identity.with_userinfo(claims, self._app.userinfo(token=token))

    def check(self) -> None:
        """Tries all that can be tried without a person. A provider may look at the code first, and pass any secret."""
        algorithms = self._metadata.get("id_token_signing_alg_values_supported") or ["RS256"]
        if not any(str(name).startswith("HS") for name in algorithms):
            self._published_keys()
        with self._calling("token endpoint"):
            try:
                self._redeem("signwatch-test", "signwatch-test" * 4)
            except OAuthError as error:
                # RFC 6749, section 5.2: the answer to a code that the provider never gave out.
                if error.error == "invalid_grant":
                    return
                raise
        raise SendError("The provider's token endpoint did not refuse a made-up code, as OpenID Connect requires.")

    def _redeem(self, code: str, code_verifier: str) -> Any:
        return self._app.fetch_access_token(self._redirect_uri, code=code, code_verifier=code_verifier)

    def _validated(self, token: Mapping[str, Any], nonce: str) -> identity.Claims:
        header = jws.extract_compact(token["id_token"].encode()).headers()
        if header["alg"].startswith("HS"):
            # OpenID Connect Core, section 10.1: the key of these algorithms is the client secret.
            key = OctKey.import_key(self._provider.client_secret, {"kid": header.get("kid", "secret")})
            self._metadata["jwks"] = {"keys": [key.as_dict(private=True)]}
        else:
            self._metadata["jwks"] = self._published_keys()
        issuer = ClaimsOption(validate=lambda claims, named: named in self._provider.spellings(claims.get("tid")))
        return self._app.parse_id_token(token, nonce, {"iss": issuer}, leeway=_CLOCK_MINUTES * 60) or {}

    def _published_keys(self) -> dict[str, Any]:
        url = self._metadata.get("jwks_uri")
        if url and (keys := _fetch_json(url, "key set")).get("keys"):
            return keys
        raise SendError("The provider publishes no signing keys. Choose a signing key for signwatch there.")

    @contextmanager
    def _calling(self, what: str) -> Iterator[None]:
        try:
            with outbound.calling():
                yield
        except CallError as error:
            raise SendError(f"The provider's {what} could not be used. {error}") from None
        except (OAuthError, JoseError) as error:
            raise SendError(self._explained(error)) from None
        except (ValueError, TypeError, KeyError, AttributeError):
            raise SendError(f"The provider's {what} gave an answer that is not OpenID Connect.") from None

    def _explained(self, error: Any) -> str:
        reason = self._quoted(error.error, error.description)
        if isinstance(error, InvalidUserInfoError):
            return f"The provider's userinfo was refused ({reason})."
        if isinstance(error, InvalidIDTokenError | JoseError):
            if error.error == "expired_token" or getattr(error.__cause__, "claim", None) in ("iat", "nbf"):
                return (
                    f"The provider's clock and this server's are over {_CLOCK_MINUTES} minutes apart. Set both right."
                )
            return f"The provider's ID token was refused ({reason})."
        if error.error in _WRONG_CLIENT:
            return f"The provider refused the client id or secret, sent as {self._method} ({reason})."
        if error.error == "unsupported_grant_type":
            return f"The provider refused the authorization code grant ({reason}). Allow it for signwatch there."
        return f"The provider's token endpoint refused the request ({reason})."

    def _quoted(self, code: object, description: object) -> str:
        """The provider's own words, on one line."""
        text, secret = f"{code}: {description}" if description else str(code), self._provider.client_secret
        text = text.replace(secret, "…").replace(quote(secret, safe=""), "…")
        return "".join(filter(str.isprintable, " ".join(text.split())))[:300].rstrip(".")


def _raise_refusal(reply: Any) -> Any:
    """Authlib takes any JSON object without `error` for a token, whatever its status."""
    if not reply.ok:
        with suppress(ValueError):
            match reply.json():
                case {"error": str()} if reply.status_code in (400, 401, 403):
                    return reply
                # Okta's shape, as for an unknown client id.
                case {"errorCode": str(code), **rest} if reply.status_code in (400, 401):
                    raise OAuthError(code, str(rest.get("errorSummary", "")))
        raise CallError(bad_status(reply.status_code))
    return reply


def _fetch_json(url: str, what: str) -> dict[str, Any]:
    try:
        with outbound.calling(), outbound.client() as http:
            reply = http.get(url)
        if not reply.is_success:
            raise CallError(bad_status(reply.status_code))
        return {**reply.json()}
    except CallError as error:
        raise SendError(f"The provider's {what} could not be read at {url}. {error}") from None
    except (ValueError, TypeError):
        raise SendError(f"What is at {url} is not a {what}.") from None
