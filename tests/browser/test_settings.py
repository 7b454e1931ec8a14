from playwright.sync_api import expect

from tests.support.bodies import event
from tests.support.marks import on
from tests.support.site import PASSWORD
from tests.support.waiting import eventually

pytestmark = on("sqlite")


def test_an_admin_erases_sets_retention_and_invites(server, page, log_in):
    server.post(event())
    log_in(server, path="/settings/erasure")
    page.get_by_label("Their email").fill("Signer1@example.com")
    page.get_by_role("button", name="Preview").click()
    expect(page.get_by_text("from 1 document and 1 raw body")).to_be_visible()
    page.get_by_role("button", name="Erase this person").click()
    expect(page.locator("#erasures")).to_contain_text("1 document and 1 raw body")
    eventually(lambda: server.api("documents/lease")["signers"][0]["name"] == "Erased person")

    page.get_by_role("link", name="Retention").click()
    for typed, days in (("3", 3), ("30 days", 30)):
        page.get_by_label("raw bodies").fill(typed)
        expect(page.get_by_role("button", name="Save")).to_have_count(0)
        page.get_by_role("button", name="Preview").click()
        expect(page.locator(".outcome")).to_contain_text(f"kept for {days} days")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("takes effect")).to_be_visible()
    expect(page.get_by_label("raw bodies")).to_have_value("30")

    page.get_by_role("link", name="Users").click()
    page.get_by_label("Email").fill("admin@example.com")
    page.get_by_role("button", name="Create invite link").click()
    expect(page.get_by_role("alert")).to_contain_text("already a user")
    page.get_by_label("Email").fill("new@example.com")
    page.get_by_role("button", name="Create invite link").click()
    expect(page.get_by_role("row", name="new@example.com")).to_contain_text("Link not used yet")
    page.goto(page.locator(".copyable code").inner_text())
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Save and log in").click()
    expect(page.locator(".who")).to_contain_text("new@example.com")
