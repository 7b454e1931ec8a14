from pathlib import Path

from playwright.sync_api import expect

from tests.support.bodies import T0, event, signed
from tests.support.marks import on
from tests.support.samples import published_bodies


def test_from_the_feed_to_a_timeline_to_an_events_exact_bytes(server, page, log_in):
    completed = event("Completed", at=T0 + 60, status="Completed", signerDetails=[signed()])
    for body in (completed, event("Signed", at=T0 + 56, signerDetails=[signed()]), event()):
        server.post(body)
    log_in(server, "support")
    expect(page.locator(".feed-row")).to_have_count(3)
    page.get_by_role("link", name="Lease").first.click()
    expect(page.locator(".timeline li")).to_contain_text(
        ["sent it to Signer 1", "Signer 1 signed", "Everyone has signed"]
    )
    page.locator(".timeline").get_by_role("link", name="Completed").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download as received").click()
    assert Path(download.value.path()).read_bytes() == completed


@on("sqlite")
def test_the_rejection_log_gives_the_cause_and_shows_the_body_as_text(server, page, log_in):
    server.post(event(messageTitle="<img src=x onerror=alert(1)>"), "wrong", headers={"Cookie": "private=1"})
    log_in(server)
    page.get_by_role("link", name="Rejections").click()
    page.locator("td").get_by_role("link", name="Wrong secret").click()
    expect(page.locator("main")).to_contain_text("matches none of this webhook's secrets")
    expect(page.locator("main")).to_contain_text("127.0.0.1")
    expect(page.locator("pre")).to_contain_text(["Cookie: (value not kept)", "<img src=x onerror=alert(1)>"])


@on("sqlite")
def test_a_forms_error_appears_in_place_and_keeps_what_was_typed(server, page, log_in):
    log_in(server, path="/settings")
    page.get_by_label("Name").fill("Default")
    page.get_by_role("button", name="Add webhook").click()
    expect(page.get_by_role("alert")).to_contain_text("already a webhook named")
    expect(page.get_by_label("Name")).to_have_value("Default")


@on("sqlite")
def test_boldsigns_published_samples_read_rightly(server, page, log_in):
    bodies = published_bodies()
    assert server.post(bodies.pop("verification"), headers={"X-BoldSign-Event": "Verification"}) == 200
    assert {server.post(body) for body in bodies.values()} == {200}
    log_in(server, path="/?environment=all")
    expect(page.locator(".feed-row")).to_have_count(len(bodies))
    for words in ("Example Signer declined: declined", "It could not be sent: Unable to find", "started an ID check"):
        expect(page.locator("#feed")).to_contain_text(words)
    page.locator(".feed-row", has_text="Everyone has signed").get_by_role("link", name="API Test Document").click()
    expect(page.locator("#summary")).to_have_text("Completed on 2 December 2022, signed by Example Signer.")
