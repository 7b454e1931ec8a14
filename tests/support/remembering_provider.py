"""An OpenID Connect provider that remembers who is signed in, as real ones do and oidc-provider-mock does not."""

import secrets
import time
from functools import cache
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

import pytest
from flask import Flask, abort, request
from joserfc import jwt
from joserfc.jwk import KeySet, OctKey, RSAKey

CLIENT_ID = "signwatch"
CLIENT_SECRET = "a client secret of some length ~+/%"
# Claims that are given only when this scope is asked for.
_SCOPES = {"email": "email", "email_verified": "email", "preferred_username": "profile", "oid": "profile"}


@cache
def signing_key(name="current"):
    return RSAKey.generate_key(2048, {"kid": "1"})


class RememberingProvider:
    """It sends `auth_time` "always", "on request" (with `max_age`) or "never"."""

    def __init__(self):
        self.url = self.path = ""
        # The path of the issuer that discovery names, where that is not `path`.
        self.named_path = None
        self.sends_auth_time, self.obeys_prompt, self.clock_error = "on request", True, 0
        self.claims = {"sub": "1", "email": "admin@example.com", "email_verified": True}
        self.userinfo, self.discovery = {}, {}
        self.auth_methods = ["client_secret_basic", "client_secret_post"]
        self.client_secret, self.wrong_client = CLIENT_SECRET, {"error": "invalid_client"}
        self.unknown_code = {"error": "invalid_grant"}, 400
        self.algorithm, self.key = "RS256", signing_key()
        self.keys = KeySet([self.key]).as_dict(private=False)
        self.app = Flask(__name__)
        self.app.get("/.well-known/openid-configuration")(self._describe)
        self.app.get("/<path:path>/.well-known/openid-configuration")(self._describe)
        self.app.get("/keys", endpoint="keys")(lambda: self.keys)
        self.app.post("/token")(self._token)
        self.app.get("/userinfo", endpoint="userinfo")(lambda: self.userinfo)
        self._codes, self._signed_in_at = {}, {}

    @property
    def issuer(self):
        return self.url + self.path

    @property
    def settings(self):
        return {
            "signwatch_oidc_issuer": self.issuer,
            "signwatch_oidc_client_id": CLIENT_ID,
            "signwatch_oidc_client_secret": CLIENT_SECRET,
            "signwatch_oidc_domains": "example.com, example.org, gmail.com",
            "signwatch_oidc_role": "admin",
        }

    def sign_with_the_client_secret(self):
        self.algorithm, self.key = "HS256", OctKey.import_key(CLIENT_SECRET)

    def sign_on(self, browser, *, start="/login/sso", knows_password=True, dropping=()):
        """signwatch's last reply, or None if the browser is left at the provider's prompt."""
        reply = browser.get(start)
        for _ in range(3):
            if not (reply and (reply.location or "").startswith(self.url)):
                return reply
            back = self.authorize(reply.location, browser, knows_password=knows_password, dropping=dropping)
            reply = back and browser.get(back)
        return pytest.fail("It goes round in circles.")

    def authorize(self, url, browser, *, knows_password=True, dropping=()):
        """The address that the browser is sent back to, or None if it is left at the password prompt."""
        query = {name: value for name, value in parse_qsl(urlsplit(url).query) if name not in dropping}
        must_ask = self.obeys_prompt and (query.get("prompt") == "login" or query.get("max_age") == "0")
        if must_ask or browser not in self._signed_in_at:
            if not knows_password:
                return None
            self._signed_in_at[browser] = self._now()
        claims = {"nonce": query["nonce"], "aud": query["client_id"]}
        claims |= {name: value for name, value in self.claims.items() if _SCOPES.get(name, "openid") in query["scope"]}
        if self.sends_auth_time == "always" or (self.sends_auth_time == "on request" and "max_age" in query):
            claims["auth_time"] = self._signed_in_at[browser]
        code = secrets.token_hex(8)
        self._codes[code] = claims
        return f"{query['redirect_uri']}?{urlencode({'code': code, 'state': query['state']})}"

    def _now(self):
        return int(time.time()) + self.clock_error

    def _describe(self, path=""):
        if path != self.path.strip("/"):
            abort(404)
        return {
            "issuer": self.issuer if self.named_path is None else self.url + self.named_path,
            **{f"{name}_endpoint": f"{self.url}/{name}" for name in ("authorization", "token", "userinfo")},
            "jwks_uri": f"{self.url}/keys",
            "id_token_signing_alg_values_supported": [self.algorithm],
            "token_endpoint_auth_methods_supported": self.auth_methods,
            **self.discovery,
        }

    def _token(self):
        if basic := request.authorization:
            method, given = "client_secret_basic", (unquote(basic.username), unquote(basic.password))
        else:
            method, given = "client_secret_post", (request.form["client_id"], request.form["client_secret"])
        if method not in self.auth_methods or given != (CLIENT_ID, self.client_secret):
            return self.wrong_client, 401
        if request.form["code"] not in self._codes:
            return self.unknown_code
        claims = {"iss": self.issuer, "iat": self._now(), "nbf": self._now(), "exp": self._now() + 3600}
        header = {"alg": self.algorithm} | ({"kid": self.key.kid} if self.key.kid else {})
        id_token = jwt.encode(header, claims | self._codes.pop(request.form["code"]), self.key)
        return {"access_token": "opaque", "token_type": "Bearer", "id_token": id_token}
