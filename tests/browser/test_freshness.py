"""An open page is current, or says that it is not. The page's clock runs, and is moved on to skip each wait."""

import pytest
from playwright.sync_api import expect

from tests.support.bodies import T0, event, signed
from tests.support.marks import on

pytestmark = on("sqlite")

MINUTE = 60_000


@pytest.fixture(autouse=True)
def clock(page):
    page.clock.install()
    return page.clock


def set_hidden(page, hidden):
    """Headless Chromium never hides a tab by itself."""
    page.evaluate(
        """hidden => {
          Object.defineProperty(document, "hidden", { value: hidden, configurable: true });
          document.dispatchEvent(new Event("visibilitychange"));
        }""",
        hidden,
    )


def test_any_one_part_that_fails_in_any_way_makes_the_page_stale_until_it_works(server, site, page, clock, log_in):
    site.deliver(event())
    log_in(server)
    state, notice = page.locator("#live-state"), page.locator("#stale-notice")
    for part, fail, reason in (
        ("**/feed/rows?*", lambda route: route.abort(), "not answering"),
        ("**/banners", lambda route: route.fulfill(status=502, body="<h1>Bad Gateway</h1>"), "HTTP 502"),
        ("**/overview/health", lambda route: route.fulfill(body="<h1>Log in to the Wi-Fi</h1>"), "not this page"),
        ("**/overview", lambda route: route.continue_(url=f"{route.request.url}?period=x"), "period is one of"),
    ):
        page.route(part, fail)
        clock.fast_forward(MINUTE)
        expect(notice).to_contain_text(reason)
        expect(state).to_contain_text("Not updating since")
        expect(page.locator(".feed-row")).to_have_count(1)
        page.unroute(part)
        clock.fast_forward(5000)
        expect(state).to_have_text("Updating live")
        expect(notice).to_be_hidden()


def test_a_tab_that_was_hidden_is_not_live_until_answered_and_gives_up_on_a_hung_request(
    server, site, page, clock, log_in
):
    site.deliver(event())
    log_in(server, path="/documents/lease")
    set_hidden(page, True)
    page.route("**/documents/lease", lambda route: None)
    site.deliver(event("Completed", at=T0 + 60, status="Completed", signerDetails=[signed()]))
    clock.fast_forward(60 * MINUTE)
    with page.expect_request("**/documents/lease"):
        set_hidden(page, False)
    assert page.inner_text("#live-state").startswith(("Catching up", "Not updating"))
    clock.fast_forward(10_000)
    expect(page.locator("#stale-notice")).to_contain_text("signwatch is not answering")
    page.route("**/documents/lease", lambda route: route.continue_())
    clock.fast_forward(10_000)
    expect(page.locator("#summary")).to_contain_text("Completed")
    expect(page.locator("#live-state")).to_have_text("Updating live")


def test_the_front_page_follows_a_first_event_and_a_failure_and_keeps_the_focus(server, site, page, clock, log_in):
    log_in(server)
    site.deliver(event())
    clock.fast_forward(MINUTE)
    expect(page.locator("#health")).to_contain_text("Receiving")
    link = page.get_by_role("link", name="30 days")
    link.focus()
    page.locator("#overview h2").first.evaluate("heading => heading.textContent = 'Outdated'")
    server.post(event("Signed"), "wrong")
    clock.fast_forward(MINUTE)
    expect(page.locator("#health")).to_contain_text("Failing")
    expect(page.locator("#health-banner")).to_contain_text("fail")
    expect(page.locator("#overview h2").first).to_have_text("Activity")
    expect(link).to_be_focused()


def test_a_refresh_keeps_a_half_typed_secret_an_open_section_and_a_working_form(server, site, page, clock, log_in):
    site.deliver(event())
    site.post(event("Signed"), "rolled")
    site.post(b"junk", None)
    log_in(server, path="/rejections")
    page.locator(".noise summary").click()
    secret = page.locator(".causes li", has_text="Wrong secret").get_by_label("Try a secret")
    secret.fill("rol")
    site.post(event("Viewed", environment="Test", documentId="other"), None)
    clock.fast_forward(MINUTE)
    expect(page.locator(".causes > li")).to_have_count(2)
    expect(page.locator(".noise table")).to_be_visible()
    page.keyboard.type("led")
    expect(secret).to_have_value("rolled")
    page.keyboard.press("Enter")
    expect(page.locator(".causes .outcome", has_text="verifies 1 of")).to_be_visible()


def test_relative_times_follow_the_servers_clock_and_a_page_that_does_not_poll_shows_its_age(
    server, page, clock, log_in
):
    log_in(server, path="/documents")
    answered = "document.addEventListener('live:updated', () => window.isAnswered = true)"
    page.evaluate(answered)
    # Only the browser's clock moves, so it is now a day fast.
    clock.fast_forward(24 * 60 * MINUTE)
    page.wait_for_function("() => window.isAnswered")
    page.context.set_offline(True)
    clock.fast_forward(180 * MINUTE + MINUTE)
    expect(page.locator(".loaded")).to_contain_text("Loaded 3 hours ago")


def test_a_tab_from_before_an_upgrade_reloads_itself(server, page, log_in):
    log_in(server, path="/wall")
    with page.expect_navigation():
        page.route(
            "**/wall/board",
            lambda route: route.continue_(headers=route.request.headers | {"x-poll": "older"}),
            times=1,
        )
    expect(page.locator("#live-state")).to_have_text("Updating live")
