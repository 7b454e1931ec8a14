"""Each function makes a RememberingProvider stand in for a real one, as that provider's documentation describes it."""

ADDRESS = "admin@example.com"
TENANT = "11111111-2222-3333-4444-555555555555"
OTHER_TENANT = "99999999-8888-7777-6666-555555555555"
PERSONAL_TENANT = "9188040d-6c67-4c5b-b112-36a304b66dad"


def entra(provider, *, through=TENANT, tenant=TENANT):
    """No `email_verified` anywhere. `common` and `organizations` name a placeholder as their issuer."""
    provider.path, provider.sends_auth_time = f"/{through}/v2.0", "never"
    provider.named_path = "/{tenantid}/v2.0" if through in ("common", "organizations") else f"/{tenant}/v2.0"
    provider.auth_methods = ["client_secret_post", "private_key_jwt", "client_secret_basic"]
    provider.userinfo = {"sub": "pairwise", "email": ADDRESS}
    provider.claims = provider.userinfo | {
        "iss": f"{provider.url}/{tenant}/v2.0",
        "ver": "2.0",
        "tid": tenant,
        "oid": "aaaaaaaa-0000-1111-2222-bbbbbbbbbbbb",
        "preferred_username": "Admin@Example.com",
    }


def google(provider):
    """Its tokens may name the issuer without a scheme, and its example has `email_verified` as a string."""
    provider.sends_auth_time, provider.obeys_prompt = "never", False
    provider.claims |= {"iss": provider.url.removeprefix("http://"), "email_verified": "true", "hd": "example.com"}


def okta(provider):
    """The code flow's ID token is thin: only userinfo has `email_verified`."""
    provider.path, provider.sends_auth_time = "/oauth2/default", "always"
    provider.claims = {"sub": "00u1", "ver": 1, "email": ADDRESS, "idp": "00o1", "amr": ["pwd"]}
    provider.userinfo = {"sub": "00u1", "email": ADDRESS, "email_verified": True}


def auth0(provider):
    """The issuer ends in a slash, and an application may be set to either algorithm."""
    provider.path, provider.wrong_client = "/", {"error": "access_denied", "error_description": "Unauthorized"}
    provider.discovery = {"id_token_signing_alg_values_supported": ["HS256", "RS256", "PS256"]}
    provider.claims["sub"], provider.unknown_code = "auth0|1", ({"error": "invalid_grant"}, 403)


def keycloak(provider):
    """It publishes an encryption key beside the signing key."""
    provider.path, provider.sends_auth_time = "/realms/staff", "always"
    provider.wrong_client = {"error": "unauthorized_client", "error_description": "Invalid client credentials"}
    provider.discovery = {"id_token_signing_alg_values_supported": ["PS384", "ES256", "HS256", "HS512", "RS256"]}
    provider.keys["keys"].insert(0, provider.keys["keys"][0] | {"kid": "2", "use": "enc", "alg": "RSA-OAEP"})
    provider.claims |= {"typ": "ID", "azp": "signwatch", "preferred_username": "admin"}


def authentik(provider):
    """With no signing key chosen, it signs with the client secret and publishes no keys."""
    provider.path, provider.sends_auth_time, provider.keys = "/application/o/signwatch/", "always", {}
    provider.sign_with_the_client_secret()


ALL = [entra, google, okta, auth0, keycloak, authentik]
