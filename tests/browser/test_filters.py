"""What a filter's controls show is what applies."""

import json
from pathlib import Path

from playwright.sync_api import expect

from tests.support.bodies import T0, event
from tests.support.marks import on

pytestmark = on("sqlite")


def test_back_forward_and_reload_show_the_filter_of_the_address(server, site, page, log_in):
    site.deliver(event())
    log_in(server)
    for path, name, value in (
        ("/", "type", "Declined"),
        ("/documents", "status", "Declined"),
        ("/rejections", "cause", "wrong_secret"),
        ("/settings/audit-log", "action", "export"),
    ):
        page.goto(server.url + path)
        control = page.locator(f"select[name={name}]")
        control.select_option(value)
        page.wait_for_url(f"{server.url}{path}?{name}={value}")
        for move, shown in ((page.go_back, ""), (page.go_forward, value), (page.reload, value)):
            move()
            assert control.input_value() == shown, path


def test_a_page_from_the_back_forward_cache_drops_the_choice_that_led_away(server, page, log_in):
    log_in(server, path="/documents?status=Declined")
    page.get_by_label("Status").evaluate("select => select.value = 'Completed'")
    page.fill("[name=sender]", "someone@example.com")
    # Playwright switches that cache off, so this is the event that a restored page gets.
    page.evaluate("dispatchEvent(new PageTransitionEvent('pageshow', { persisted: true }))")
    assert [page.input_value(f"[name={name}]") for name in ("status", "sender")] == ["Declined", ""]


def test_export_applies_a_typed_filter_to_the_file_and_to_the_list(server, site, page, log_in):
    site.deliver(event(documentId="old", createdDate=T0 - 10**8, at=T0 - 10**8), event())
    log_in(server, path="/documents")
    expect(page.locator(".documents tbody tr")).to_have_count(2)
    day = site.api("documents/old")["created_at"][:10]
    page.fill("[name=until]", day)
    with page.expect_download() as download:
        page.get_by_role("link", name="JSON Lines").click()
    assert [json.loads(line)["id"] for line in Path(download.value.path()).read_text().splitlines()] == ["old"]
    expect(page).to_have_url(f"{server.url}/documents?until={day}")
    expect(page.locator(".documents tbody tr")).to_have_count(1)
