import re
from concurrent.futures import ThreadPoolExecutor

from playwright.sync_api import expect

from tests.support.bodies import event
from tests.support.marks import on
from tests.support.site import PASSWORD


def shown_ids(page):
    return page.locator(".feed-row").evaluate_all("rows => rows.map(row => row.dataset.eventId)")


def test_events_from_many_connections_appear_without_a_reload_none_skipped_or_doubled(server, page, log_in):
    log_in(server)
    expect(page.get_by_text("Waiting for the first event")).to_be_visible()
    page.evaluate("window.neverReloaded = true")
    for wave in range(1, 4):
        with ThreadPoolExecutor(16) as pool:
            list(pool.map(server.post, [event(documentId=f"d{n}") for n in range(30)] * 2))
        expect(page.locator(".feed-row")).to_have_count(wave * 30)
    assert shown_ids(page) == [one["id"] for one in server.items("events")]
    assert page.evaluate("window.neverReloaded")


@on("sqlite")
def test_an_all_day_tab_keeps_200_rows_and_the_rest_are_on_older_pages(server, page, log_in):
    log_in(server)
    for first in (0, 120):
        for number in range(first, first + 120):
            server.post(event(event_id=str(number), documentId=str(number)))
        expect(page.locator(".feed-row").first).to_have_attribute("data-event-id", str(first + 119))
    expect(page.locator(".feed-row")).to_have_count(200)
    newest = shown_ids(page)
    page.get_by_role("link", name="Older").click()
    expect(page.get_by_role("link", name="Back to live")).to_be_visible()
    assert newest + shown_ids(page) == [str(number) for number in range(240)][::-1]


@on("sqlite")
def test_a_pause_outlasts_other_filters_and_a_burst_meanwhile_leaves_the_newest_200(server, site, page, log_in):
    site.deliver(event(event_id="first"))
    page.clock.install()
    log_in(server)
    page.get_by_role("button", name="Pause").click()
    page.get_by_label("Event type").select_option("Sent")
    page.wait_for_url(f"{server.url}/?type=Sent&paused=yes")
    page.get_by_role("link", name="Both").click()
    page.wait_for_url(f"{server.url}/?type=Sent&paused=yes&environment=all")
    polls = []
    page.on("request", lambda request: "/feed/" in request.url and polls.append(request.url))
    site.deliver(*(event(event_id=str(number), documentId=str(number)) for number in range(201)))
    with page.expect_response("**/banners"):
        page.clock.fast_forward(5000)
    expect(page.locator("#live-state")).to_contain_text("Paused at")
    assert (polls, shown_ids(page)) == ([], ["first"])

    page.get_by_role("button", name="Resume").click()
    expect(page.locator(".feed-row")).to_have_count(200)
    expect(page.locator("#live-state")).to_have_text("Updating live")
    assert shown_ids(page) == [str(number) for number in range(200, 0, -1)]
    assert "paused" not in page.url
    page.get_by_role("link", name="Older").click()
    expect(page.get_by_role("link", name="Back to live")).to_be_visible()
    assert shown_ids(page) == ["0", "first"]
    expect(page.locator("#live-state")).to_have_count(0)


@on("sqlite")
def test_the_feed_says_when_the_server_is_away_and_carries_on_when_it_is_back(server, page, log_in):
    page.set_viewport_size({"width": 375, "height": 667})
    server.post(event())
    log_in(server)
    server.kill()
    expect(page.locator("#stale-notice")).to_contain_text("signwatch is not answering")
    for scroll in (0, 600):
        page.evaluate("top => window.scrollTo({ top })", scroll)
        assert page.locator("#stale-notice").bounding_box()["y"] == 0
    expect(page.locator("#live-state")).to_have_text(re.compile(r"Not updating since \d\d:\d\d"))
    server.start().post(event("Signed"))
    expect(page.locator(".feed-row")).to_have_count(2)
    expect(page.locator("#live-state")).to_have_text("Updating live")


@on("sqlite")
def test_when_the_login_expires_the_whole_page_goes_to_login_and_comes_back(server, site, page, log_in):
    log_in(server, path="/?type=Signed")
    site.sql("UPDATE logins SET expires_at = 1")
    expect(page).to_have_url(re.compile("/login"))
    expect(page.locator("#feed")).to_have_count(0)
    page.get_by_label("Email").fill("admin@example.com")
    page.get_by_label("Password").fill(PASSWORD)
    page.keyboard.press("Enter")
    expect(page).to_have_url(f"{server.url}/?type=Signed")
