"""Logging in through stand-ins for real providers, and what is said when that fails."""

import threading

import pytest
from werkzeug.serving import make_server

from tests.support import providers
from tests.support.authority import Authority
from tests.support.listeners import server_context
from tests.support.marks import on
from tests.support.providers import ADDRESS, OTHER_TENANT, PERSONAL_TENANT, TENANT
from tests.support.remembering_provider import CLIENT_SECRET, signing_key
from tests.support.site import text_of

pytestmark = on("sqlite")


@pytest.fixture
def outcome(open_site, provider, caplog):
    def outcome():
        """Who a new browser is logged in as, or else the reason, which the log must give too."""
        browser = open_site(**provider.settings).visitor()
        reply = provider.sign_on(browser)
        assert CLIENT_SECRET not in reply.text + caplog.text
        if reply.status_code == 303:
            return browser.texts("/account", ".heading p")[0]
        assert browser.get("/").status_code == 303
        [reason] = text_of(reply.text, "[role=alert]")
        assert reason in caplog.text
        return reason

    return outcome


@pytest.mark.parametrize("real", providers.ALL)
def test_each_provider_can_be_saved_tested_and_used(site, stand_in_for, real):
    provider = stand_in_for(real)
    wrong = provider.settings | {"signwatch_oidc_client_secret": "mistyped"}
    assert "refused the client id or secret" in site.admin.submit("/settings/single-sign-on", **wrong).text
    assert "now offers" in site.admin.act("/settings/single-sign-on", **provider.settings)
    tested = provider.sign_on(site.admin, start="/settings/single-sign-on/test")
    assert f"{ADDRESS} would log in as admin" in site.admin.text(tested.location)
    browser = site.visitor()
    provider.sign_on(browser)
    assert browser.texts("/account", ".heading p") == [ADDRESS]


GUEST = {"idp": f"https://sts.windows.net/{OTHER_TENANT}/"}
VERIFIED = {"xms_edov": True}


@pytest.mark.parametrize(
    ("through", "tenant", "claims", "expected"),
    [
        (TENANT, TENANT, {"email": None}, ADDRESS),
        (TENANT, TENANT, {"idp": f"https://sts.windows.net/{TENANT}/", "acct": 0}, ADDRESS),
        (TENANT, TENANT, {"preferred_username": "eve@example.com"}, "eve@example.com"),
        (TENANT, TENANT, {"preferred_username": "eve@example.com", "xms_edov": False}, "eve@example.com"),
        (TENANT, TENANT, {"preferred_username": "eve@example.com", "email_verified": True}, "eve@example.com"),
        (TENANT, TENANT, {"preferred_username": "a1@example.onmicrosoft.com"}, "not at a domain"),
        (TENANT, TENANT, {"preferred_username": "a1@example.onmicrosoft.com"} | VERIFIED, ADDRESS),
        (TENANT, TENANT, GUEST, "xms_edov"),
        (TENANT, TENANT, GUEST | {"xms_edov": "0"}, "xms_edov"),
        (TENANT, TENANT, GUEST | {"xms_edov": "1"}, ADDRESS),
        (TENANT, TENANT, {"acct": 1} | VERIFIED, "work account"),
        (TENANT, TENANT, {"idp": "live.com"} | VERIFIED, "work account"),
        (TENANT, TENANT, {"idp": f"https://sts.windows.net/{PERSONAL_TENANT}/"} | VERIFIED, "work account"),
        (TENANT, TENANT, {"iss": f"https://login.example/{OTHER_TENANT}/v2.0"}, "'iss'"),
        ("common", OTHER_TENANT, {}, "xms_edov"),
        ("organizations", OTHER_TENANT, {"email_verified": True}, "xms_edov"),
        ("common", OTHER_TENANT, {"xms_edov": False}, "xms_edov"),
        ("common", TENANT, VERIFIED, ADDRESS),
        ("organizations", TENANT, VERIFIED, ADDRESS),
        ("common", TENANT, GUEST | VERIFIED, "guest"),
        ("common", PERSONAL_TENANT, VERIFIED, "work account"),
        ("common", TENANT, {"tid": OTHER_TENANT} | VERIFIED, "'iss'"),
        ("common", TENANT, {"tid": None} | VERIFIED, "'iss'"),
        ("example.onmicrosoft.com", TENANT, {}, f"/{TENANT}/v2.0"),
    ],
)
def test_entra_is_believed_only_about_what_microsoft_checks(provider, outcome, through, tenant, claims, expected):
    providers.entra(provider, through=through, tenant=tenant)
    provider.claims = {name: value for name, value in (provider.claims | claims).items() if value is not None}
    found = outcome()
    assert found == expected if "@" in expected else expected in found


def test_an_entra_account_keeps_its_user_under_a_new_registration_and_another_cannot_take_it(provider, outcome):
    providers.entra(provider)
    assert outcome() == ADDRESS
    provider.claims["sub"] = "pairwise, for another registration"
    assert outcome() == ADDRESS
    provider.claims["oid"] = "another"
    assert "belonged to another account" in outcome()


@pytest.mark.parametrize("real", [providers.keycloak, providers.authentik, providers.auth0])
@pytest.mark.parametrize("verified", [False, "false"])
def test_an_unverified_address_is_refused_with_the_claim_to_fix(stand_in_for, outcome, real, verified):
    stand_in_for(real).claims |= {"email_verified": verified, "xms_edov": True, "preferred_username": ADDRESS}
    assert f"marks {ADDRESS} as unverified" in outcome()


def test_auth0_may_sign_with_the_client_secret_beside_its_keys(stand_in_for, outcome):
    stand_in_for(providers.auth0).sign_with_the_client_secret()
    assert outcome() == ADDRESS


@pytest.mark.parametrize(
    "quirk", [{"auth_methods": ["client_secret_post"]}, {"clock_error": 330}, {"clock_error": -330}], ids=str
)
def test_quirks_that_do_no_harm_work(provider, outcome, quirk):
    vars(provider).update(quirk)
    assert outcome() == ADDRESS


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"clock_error": 900}, "clock"),
        ({"clock_error": -7200}, "clock"),
        ({"client_secret": "rolled"}, "refused the client id or secret"),
        (
            {"client_secret": "rolled", "wrong_client": {"error": "x", "error_description": f"{CLIENT_SECRET}\nold"}},
            "old",
        ),
        ({"auth_methods": ["private_key_jwt"]}, "client_secret_basic"),
        ({"keys": {}}, "no signing keys"),
        ({"key": signing_key("another")}, "signature"),
        ({"discovery": {"id_token_signing_alg_values_supported": ["ES256"]}}, "RS256"),
        ({"discovery": {"token_endpoint": None}}, "token_endpoint"),
        ({"discovery": {"token_endpoint": "ftp://127.0.0.1/token"}}, "token_endpoint"),
        ({"named_path": "/elsewhere"}, "/elsewhere"),
        ({"claims": {"sub": "1", "aud": "another client"}}, "'aud'"),
        ({"claims": {"sub": "1", "nonce": "replayed"}}, "'nonce'"),
        ({"claims": {"sub": "1"}, "userinfo": {"sub": "1"}}, "no email address"),
        ({"claims": {"sub": "1", "email": ADDRESS}, "discovery": {"userinfo_endpoint": None}}, "no email_verified"),
        ({"claims": {"sub": "1", "email": f"<{ADDRESS}>", "email_verified": True}}, "no email address"),
    ],
)
def test_a_failure_names_its_cause_on_the_page_and_in_the_log(provider, outcome, fault, cause):
    vars(provider).update(fault)
    assert cause in outcome()


def test_a_letter_that_only_lowers_to_a_colleagues_is_not_theirs(provider, outcome):
    provider.claims["email"] = "\N{KELVIN SIGN}im@example.com"
    assert outcome() != "kim@example.com"


def test_a_token_signed_with_the_secret_counts_only_where_the_provider_lists_that(provider, outcome):
    provider.sign_with_the_client_secret()
    provider.discovery = {"id_token_signing_alg_values_supported": ["RS256"]}
    assert "HS256" in outcome()


def test_the_providers_refusal_is_shown_only_to_the_browser_that_asked(open_site, provider):
    site = open_site(**provider.settings)
    browser = site.visitor()
    back = provider.authorize(browser.get("/login/sso").location, browser)
    refusal = f"{back}&error=access_denied&error_description=Not+assigned"
    assert "Not assigned" not in site.visitor().get(refusal, follow_redirects=True).text
    assert "access_denied: Not assigned" in browser.get(refusal).text


def test_two_tabs_and_the_back_button_do_no_harm(open_site, provider):
    browser = open_site(**provider.settings).visitor()
    first, second = (
        provider.authorize(browser.get(f"/login/sso?next={page}").location, browser) for page in ("/alerts", "/wall")
    )
    assert browser.get(first).location == "/alerts"
    for again in (first, second):
        assert f"already logged in as {ADDRESS}" in browser.get(again, follow_redirects=True).text


def test_a_provider_under_a_private_authority_is_trusted_once_the_system_is(provider, outcome, tmp_path, monkeypatch):
    authority = Authority(tmp_path)
    providers.okta(provider)
    server = make_server("127.0.0.1", 0, provider.app, ssl_context=server_context(authority.certificate))
    threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
    provider.url = f"https://127.0.0.1:{server.server_port}"
    try:
        assert "trust store" in outcome()
        monkeypatch.setenv("SSL_CERT_FILE", str(authority.file))
        assert outcome() == ADDRESS
    finally:
        server.shutdown()
