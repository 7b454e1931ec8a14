import httpx
import pytest
from playwright.sync_api import expect

from tests.support.identity_provider import identity_provider
from tests.support.marks import on
from tests.support.waiting import PATIENCE

pytestmark = on("sqlite")


@pytest.fixture
def provider(monkeypatch):
    with identity_provider(monkeypatch) as url:
        yield url


def test_only_verified_addresses_at_allowed_domains_get_in(server, provider, page, log_in):
    def sign_on(subject, email, verified=True):
        claims = {"email": email, "email_verified": verified}
        httpx.put(f"{provider}/users/{subject}", json=claims, timeout=PATIENCE, trust_env=False).raise_for_status()
        page.context.clear_cookies()
        page.goto(f"{server.url}/documents")
        page.get_by_role("link", name="Use single sign-on").click()
        page.locator("input[name=sub]").fill(subject)
        page.get_by_role("button", name="Authorize").click()
        return expect(page.locator("body"))

    # The mock's own page asks another host for its styles.
    page.route(lambda url: not url.startswith("http://127.0.0.1"), lambda route: route.abort())
    log_in(server, path="/settings/single-sign-on")
    page.get_by_label("Issuer").fill(f" {provider}/.well-known/openid-configuration ")
    page.get_by_label("Client id").fill("signwatch")
    page.get_by_label("Client secret").fill("a client secret")
    page.get_by_label("Allowed domains").fill("@Example.com, example.org")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("now offers single sign-on")).to_be_visible()

    sign_on("1", "admin@example.com", verified=False).to_contain_text("as unverified")
    sign_on("2", "admin@notexample.com").to_contain_text("not at a domain")
    sign_on("3", "new@example.com").to_contain_text("Ask an admin to invite you")
    sign_on("4", "Admin@Example.com").to_contain_text("Log out")
    expect(page).to_have_url(f"{server.url}/documents")

    page.goto(f"{server.url}/settings/single-sign-on")
    page.get_by_label("not a user yet").select_option("viewer")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("Saved. It applies")).to_be_visible()
    page.get_by_role("link", name="Test a login").click()
    page.locator("input[name=sub]").fill("3")
    page.get_by_role("button", name="Authorize").click()
    expect(page.get_by_text("new@example.com would be added as viewer")).to_be_in_viewport()
    sign_on("3", "new@example.com").to_contain_text("Viewer")
    sign_on("5", "admin@example.com").to_contain_text("belonged to another account")

    page.goto(f"{server.url}/login/sso/callback?code=forged&state=forged")
    expect(page.locator("body")).to_contain_text("did not begin at")
