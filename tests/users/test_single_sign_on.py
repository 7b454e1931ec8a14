import pytest
from selectolax.lexbor import LexborHTMLParser

from tests.support import providers
from tests.support.marks import on
from tests.support.site import PASSWORD

pytestmark = on("sqlite")


@pytest.fixture
def site(open_site, provider):
    return open_site(**provider.settings)


@pytest.fixture
def google(stand_in_for):
    return stand_in_for(providers.google)


@pytest.fixture
def sign_on(provider):
    return provider.sign_on


@pytest.fixture
def limited(site, sign_on, clock):
    def limited():
        screen = site.visitor()
        sign_on(screen)
        assert is_admin(screen)
        clock.shift(5)
        assert screen.submit("/wall/lock").status_code == 303
        clock.shift(60)
        return screen

    return limited


def is_admin(browser):
    return browser.get("/settings").status_code == 200


def log_out(site, browser):
    assert browser.submit("/logout").status_code == 303


def stay(site, browser):
    pass


def clear_cookie(site, browser):
    browser.client.delete_cookie(site.app.config["SESSION_COOKIE_NAME"])


def warning_on_wall(browser):
    form = LexborHTMLParser(browser.get("/wall").text).css_first("form[action='/wall/lock']")
    return form.attributes.get("hx-confirm", "")


@pytest.mark.parametrize("sends_auth_time", ["always", "on request"])
@pytest.mark.parametrize("first", [log_out, stay, clear_cookie])
def test_at_a_limited_screen_the_provider_must_ask(site, provider, limited, sign_on, first, sends_auth_time):
    provider.sends_auth_time = sends_auth_time
    screen = limited()
    first(site, screen)
    assert sign_on(screen, knows_password=False) is None
    assert "did not confirm" in sign_on(screen, knows_password=False, dropping=("prompt", "max_age")).text
    assert not is_admin(screen)
    sign_on(screen)
    assert is_admin(screen)


@pytest.mark.parametrize("clock_error", [-90, 90, 500])
def test_a_provider_that_does_not_ask_is_refused_whatever_its_clock_says(site, provider, limited, sign_on, clock_error):
    provider.obeys_prompt, provider.clock_error = False, clock_error
    screen = limited()
    clear_cookie(site, screen)
    assert "did not confirm" in sign_on(screen, knows_password=False).text
    assert not is_admin(screen)


def test_a_screen_that_was_limited_after_a_password_login_is_covered_too(site, sign_on, clock):
    screen = site.visitor("admin")
    sign_on(screen)
    log_out(site, screen)
    screen.log_in("admin@example.com")
    clock.shift(5)
    screen.submit("/wall/lock")
    clear_cookie(site, screen)
    assert sign_on(screen, knows_password=False) is None


def test_the_admins_other_browser_is_asked_once_and_a_colleague_never(site, provider, limited, sign_on):
    laptop, colleagues, admin = site.visitor(), site.visitor(), provider.claims
    colleague = admin | {"sub": "2", "email": "colleague@example.com"}
    sign_on(laptop)
    provider.claims = colleague
    sign_on(colleagues)
    provider.claims = admin
    limited()
    assert is_admin(laptop)
    assert sign_on(laptop, knows_password=False) is None
    sign_on(laptop)
    for browser, claims in ((laptop, admin), (colleagues, colleague)):
        provider.claims = claims
        log_out(site, browser)
        sign_on(browser, knows_password=False)
        assert is_admin(browser)


@pytest.mark.parametrize("kind", ["google", "provider"])
def test_where_nobody_can_be_asked_the_browser_stays_a_viewer_and_the_wall_warns(request, site, limited, sign_on, kind):
    provider = request.getfixturevalue(kind)
    provider.sends_auth_time, provider.obeys_prompt = "never", False
    screen, laptop = limited(), site.visitor()
    for _ in range(2):
        log_out(site, screen)
        sign_on(screen, knows_password=False)
        assert "limited to viewing" in screen.text("/")
        assert not is_admin(screen)
    sign_on(laptop)
    assert is_admin(laptop)
    assert "anyone here can get your role back" in warning_on_wall(laptop)


def test_google_is_sent_no_parameter_that_it_does_not_document(google, limited):
    url = limited().get("/login/sso").location
    assert [name for name in ("prompt", "max_age") if name in url] == []


def test_the_wall_advises_signing_out_at_the_provider_only_where_there_is_one(site, open_site, sign_on):
    sign_on(site.admin)
    assert "Sign out of your identity provider" in warning_on_wall(site.admin)
    assert "get your role back" not in warning_on_wall(site.admin)
    assert warning_on_wall(open_site().visitor("support")) == ""


def test_a_limited_screen_cannot_use_the_account_page(site):
    screen = site.admin
    screen.submit("/wall/lock")
    assert "limited to viewing" in screen.get("/account").text
    assert screen.submit("/account", current=PASSWORD, password="a new one!").status_code == 403
    assert not is_admin(screen)
    assert site.visitor().log_in("admin@example.com").status_code == 303


@pytest.mark.parametrize(
    ("email", "hd", "refusal"),
    [
        ("admin@example.com", "example.com", None),
        ("admin@example.org", "Example.com", None),
        ("someone@gmail.com", None, None),
        ("admin@example.com", None, "personal Google account"),
        ("admin@example.com", "", "personal Google account"),
        ("admin@example.com", "example.net", "example.net, which is not an allowed domain"),
    ],
)
def test_a_google_account_must_be_managed_by_an_allowed_domain(site, google, sign_on, email, hd, refusal):
    google.claims = {"sub": "1", "email": email, "email_verified": True} | ({} if hd is None else {"hd": hd})
    browser = site.visitor()
    reply = sign_on(browser)
    assert is_admin(browser) == (refusal is None)
    assert refusal is None or refusal in reply.text


@pytest.mark.parametrize(("subject", "gets_in"), [({"sub": "1"}, True), ({"sub": "2"}, False), ({}, False)])
def test_userinfo_counts_only_for_its_own_subject(site, provider, sign_on, subject, gets_in):
    provider.claims = {"sub": "1"}
    provider.userinfo = {"email": "admin@example.com", "email_verified": True, **subject}
    browser = site.visitor()
    assert ("userinfo was refused" in sign_on(browser).text) != gets_in
    assert is_admin(browser) == gets_in


def test_userinfo_cannot_vouch_for_an_address_that_it_does_not_name(site, provider, sign_on):
    provider.claims = {"sub": "1", "email": "admin@example.com"}
    provider.userinfo = {"sub": "1", "email_verified": True}
    assert "no email address" in sign_on(site.visitor()).text
