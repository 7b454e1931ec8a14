import pytest
from selectolax.lexbor import LexborHTMLParser

from app.core.rules.roles import Role
from app.users import management
from tests.support.forms import form_on, send
from tests.support.marks import on
from tests.support.waiting import free_port

pytestmark = on("sqlite")
PAGE = "/settings/single-sign-on"


def is_offered(site, page="/login"):
    return "Use single sign-on" in site.visitor().text(page)


@pytest.fixture
def saved(site, provider):
    site.admin.act(PAGE, **provider.settings)
    return provider.settings | {"signwatch_oidc_client_secret": ""}


def test_an_issuer_that_does_not_work_is_not_saved(site, provider, listen):
    for issuer, cause in (
        (f"http://127.0.0.1:{free_port()}", "refused"),
        (f"{provider.url}/mistyped", "404"),
        (listen().url, "not a discovery document"),
    ):
        reply = site.admin.submit(PAGE, **provider.settings | {"signwatch_oidc_issuer": issuer})
        assert "Not saved" in reply.text
        assert cause in reply.text
    provider.keys = {"keys": []}
    assert "no signing keys" in site.admin.submit(PAGE, **provider.settings).text
    assert not is_offered(site)


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (({"errorCode": "invalid_client", "errorSummary": "Bad id."}, 400), "refused the client id or secret"),
        (({"message": "Unauthorized"}, 401), "status 401"),
        (({"message": "Not Found"}, 404), "status 404"),
        (({"error": "too_many_requests"}, 429), "status 429"),
        (({"error": "unsupported_grant_type"}, 400), "authorization code grant"),
        (({"error": "invalid_request"}, 400), "invalid_request"),
        (({}, 200), "did not refuse a made-up code"),
    ],
)
def test_a_token_endpoint_passes_only_by_refusing_the_made_up_code(site, provider, answer, cause):
    provider.unknown_code = answer
    assert cause in site.admin.submit(PAGE, **provider.settings).text
    assert not is_offered(site)


def test_an_address_is_not_taken_for_its_domain(site, provider):
    typed = provider.settings | {"signwatch_oidc_domains": "@example.org jane.doe@example.com"}
    assert "take no email address" in site.admin.submit(PAGE, **typed).text
    assert not is_offered(site)


def test_a_page_from_before_switching_off_is_said_to_be_out_of_date(site, saved):
    stale = form_on(site.admin, PAGE, PAGE)
    site.admin.act(f"{PAGE}/off")
    assert "changed after you opened the page" in send(site.admin, stale).text


def test_the_same_settings_however_typed_are_no_change(site, provider, saved):
    typed = {
        "signwatch_oidc_issuer": f" {provider.url.upper()}/.well-known/openid-configuration/\n",
        "signwatch_oidc_domains": "@Gmail.com; example.org example.com,",
    }
    assert "Nothing changed" in site.admin.act(PAGE, **saved | typed)


def test_access_can_be_narrowed_while_the_provider_is_down(site, provider, saved):
    provider.discovery = {"issuer": None}
    assert site.admin.act(PAGE, **saved | {"signwatch_oidc_role": ""}).startswith("Saved")


def test_the_saved_secret_never_goes_to_another_issuer(site, provider, saved):
    provider.path = "/another"
    assert (
        "Paste the client secret" in site.admin.submit(PAGE, **saved | {"signwatch_oidc_issuer": provider.issuer}).text
    )


@pytest.mark.parametrize(
    ("claims", "result"),
    [
        ({"email": "new@example.com"}, "new@example.com would be added as admin"),
        ({"email_verified": False}, "marks admin@example.com as unverified"),
        ({"aud": "another"}, "'aud'"),
    ],
)
def test_a_test_login_reports_to_the_admin_and_changes_nothing(site, provider, saved, claims, result):
    provider.claims |= claims
    before = site.sql("SELECT * FROM users")
    assert provider.sign_on(site.admin, start=f"{PAGE}/test").location == PAGE
    assert result in site.admin.text(PAGE)
    assert site.sql("SELECT * FROM users") == before


def test_switching_off_says_what_goes_and_who_is_left_out(site, provider, saved):
    provider.claims["email"] = "new@example.com"
    provider.sign_on(site.visitor())
    message = site.admin.act(f"{PAGE}/off")
    assert "deleted its settings" in message
    assert "new@example.com" in message
    assert "Needs a new link" in site.admin.text("/settings/users")
    assert not is_offered(site)
    assert "already off" in site.admin.act(f"{PAGE}/off")
    assert "switched off" in site.visitor().get("/login/sso").text


def test_what_the_environment_sets_cannot_be_switched_off(open_site, provider):
    site = open_site(SIGNWATCH_OIDC_ISSUER=provider.issuer)
    assert not is_offered(site)
    site.admin.act(PAGE, **provider.settings)
    assert "SIGNWATCH_OIDC_ISSUER" in site.admin.submit(f"{PAGE}/off").text
    assert is_offered(site)


def test_an_invitation_offers_single_sign_on_where_it_can_work(site, provider, saved):
    inside, outside = (
        f"/join/{site.call(management.invite, email, Role.SUPPORT)}" for email in ("a@example.com", "b@example.net")
    )
    assert [is_offered(site, link) for link in (inside, outside)] == [True, False]
    browser = site.visitor()
    start = LexborHTMLParser(browser.get(inside).text).css_first("a.button").attrs["href"]
    for other in ("admin@example.com", "robert@example.com"):
        provider.claims["email"] = other
        assert f"knows you as {other}, but the invitation" in provider.sign_on(browser, start=start).text
    assert "robert" not in site.admin.text("/settings/users")
    provider.claims["email"] = "a@example.com"
    provider.sign_on(browser, start=start)
    assert browser.texts("/", ".who small") == ["Support"]
    assert site.visitor().get(inside).status_code == 404
