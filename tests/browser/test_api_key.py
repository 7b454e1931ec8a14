from playwright.sync_api import expect

from app.simulator import transport
from app.simulator.account import Account
from app.simulator.api.server import DocumentsApi
from tests.support.marks import on


@on("sqlite")
def test_the_key_on_screen_is_tested_and_stays_there_to_be_saved(server, page, log_in):
    log_in(server, path="/settings/boldsign")
    api, key = DocumentsApi(Account()), page.locator("[name=boldsign_api_key]")
    with transport.serve(api) as url:
        page.get_by_label("Address of the API").fill(url)
        page.get_by_label("environment").select_option("live")
        key.fill("mistyped")
        page.get_by_role("button", name="Test connection").click()
        expect(page.get_by_role("alert")).to_contain_text("refused the API key")
        key.fill(api.key)
        page.get_by_role("button", name="Test connection").click()
        expect(page.locator(".outcome .good")).to_contain_text("Nothing is saved yet")
        key.press("Enter")
        expect(page.locator(".outcome .good")).to_contain_text("Saved. The key works.")
