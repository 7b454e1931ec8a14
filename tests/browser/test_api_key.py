import threading

from playwright.sync_api import expect

from app.simulator import transport
from app.simulator.account import Account
from app.simulator.api.server import DocumentsApi
from tests.support.marks import on
from tests.support.waiting import PATIENCE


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


@on("sqlite")
def test_a_result_is_not_shown_beside_another_key_and_save_follows_a_test(server, page, log_in):
    log_in(server, path="/settings/boldsign")
    api, key, outcome = DocumentsApi(Account()), page.locator("[name=boldsign_api_key]"), page.locator(".outcome").first
    may_answer = threading.Event()

    def held_api(environ, start_response):
        may_answer.wait(PATIENCE)
        return api(environ, start_response)

    def while_testing(typed, meanwhile):
        may_answer.clear()
        key.fill(typed)
        page.get_by_role("button", name="Test connection").click()
        meanwhile()
        may_answer.set()

    with transport.serve(held_api) as url:
        page.get_by_label("Address of the API").fill(url)
        page.get_by_label("environment").select_option("live")
        while_testing(api.key, lambda: key.fill("another"))
        expect(outcome).to_have_text("You edited the form before its answer came. Try again.")
        while_testing("mistyped", lambda: key.fill(api.key))
        expect(outcome.locator(".outdated")).to_contain_text("refused the API key")
        while_testing(api.key, page.get_by_role("button", name="Save").click)
        expect(outcome).to_contain_text("Saved. The key works.")
