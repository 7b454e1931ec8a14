"""An OpenID Connect provider that remembers who is signed in, as real ones do and oidc-provider-mock does not."""

import secrets
import time
from urllib.parse import parse_qsl, urlencode, urlsplit

from flask import Flask, request
from joserfc import jwt
from joserfc.jwk import ECKey, KeySet


class RememberingProvider:
    """It sends `auth_time` "always", "on request" (with `max_age`) or "never"."""

    def __init__(self):
        self.sends_auth_time, self.obeys_prompt, self.clock_error = "on request", True, 0
        self.claims = {"sub": "1", "email": "admin@example.com", "email_verified": True}
        self.userinfo = {}
        self.app = Flask(__name__)
        self.app.get("/.well-known/openid-configuration")(self._describe)
        self.app.get("/keys")(self._keys)
        self.app.post("/token")(self._token)
        self.app.get("/userinfo")(self._userinfo)
        self._key = ECKey.generate_key("P-256", auto_kid=True)
        self._codes, self._signed_in_at = {}, {}

    def authorize(self, url, browser, *, knows_password, dropping=()):
        """The address that the browser is sent back to, or None if it is left at the password prompt."""
        query = {name: value for name, value in parse_qsl(urlsplit(url).query) if name not in dropping}
        must_ask = self.obeys_prompt and (query.get("prompt") == "login" or query.get("max_age") == "0")
        if must_ask or browser not in self._signed_in_at:
            if not knows_password:
                return None
            self._signed_in_at[browser] = self._now()
        code = secrets.token_hex(8)
        self._codes[code] = {"nonce": query["nonce"], "aud": query["client_id"]}
        if self.sends_auth_time == "always" or (self.sends_auth_time == "on request" and "max_age" in query):
            self._codes[code]["auth_time"] = self._signed_in_at[browser]
        return f"{query['redirect_uri']}?{urlencode({'code': code, 'state': query['state']})}"

    def _now(self):
        return int(time.time()) + self.clock_error

    def _describe(self):
        issuer = request.host_url.rstrip("/")
        endpoints = {f"{name}_endpoint": f"{issuer}/{name}" for name in ("authorization", "token", "userinfo")}
        keys = {"jwks_uri": f"{issuer}/keys", "id_token_signing_alg_values_supported": ["ES256"]}
        return {"issuer": issuer, **endpoints, **keys}

    def _keys(self):
        return KeySet([self._key]).as_dict(private=False)

    def _token(self):
        claims = {"iss": request.host_url.rstrip("/"), "iat": self._now(), "exp": self._now() + 3600}
        claims |= self._codes.pop(request.form["code"]) | self.claims
        id_token = jwt.encode({"alg": "ES256", "kid": self._key.kid}, claims, self._key)
        return {"access_token": "opaque", "token_type": "Bearer", "id_token": id_token}

    def _userinfo(self):
        return self.userinfo
