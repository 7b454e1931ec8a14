import re

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from app.operations.demo import admin_token
from tests.support.marks import on
from tests.support.server import BIN, Server
from tests.support.waiting import PATIENCE, eventually


@pytest.fixture
def demo(tmp_path, page):
    real = {"SIGNWATCH_DATA_DIR": tmp_path / "real", "BOLDSIGN_REGION": "nonsense", "TMPDIR": tmp_path}
    with Server(real, (BIN / "signwatch", "demo")) as server:
        page.goto(eventually(lambda: re.search(r"http\S+/demo/\S+", server.log), seconds=5 * PATIENCE)[0])
        yield server
    assert not (tmp_path / "real").exists()


def test_the_demo_has_a_past_live_traffic_reconciliation_and_a_panel(demo, page):
    expect(page.locator(".feed-row.fresh").first).to_be_visible()
    assert page.locator(".feed-row").count() > 50
    page.get_by_role("link", name="Reconciliation").click()
    expect(page.locator(".figures")).to_contain_text("Complete")
    with page.expect_popup() as panel:
        page.get_by_role("link", name="Cause some trouble").click()
    panel.value.get_by_role("button", name="Send junk").click()
    panel.value.wait_for_load_state()
    page.goto(f"{demo.url}/rejections")
    expect(page.locator("main")).to_contain_text("Wrong secret")


def test_a_rolled_secret_is_shown_explained_and_recovered_from(demo, page):
    with page.expect_popup() as popup:
        page.get_by_role("link", name="Cause some trouble").click()
    panel = popup.value
    with panel.expect_navigation():
        panel.get_by_role("button", name="Roll with no overlap").click()
    secret = panel.locator("#secret").inner_text()

    page.bring_to_front()
    expect(page.locator("#health-banner")).to_contain_text("BoldSign disables it in 7 days")
    page.get_by_role("link", name="See what to do").click()
    incident = page.locator(".incident")
    expect(incident).to_contain_text("probably rolled with no overlap")
    expect(incident).to_contain_text("Demo chat")
    expect(incident.get_by_role("img")).to_have_accessible_name(re.compile("2 of 6 retries"))
    assert [found["id"] for found in Axe().run(page).response["violations"]] == []

    for typed, answer in (("a guess", r"verifies 0 of"), (f" {secret} ", r"verifies (\d+) of \1 ")):
        page.get_by_label("Try a secret").fill(typed)
        page.get_by_role("button", name="Try it").click()
        expect(incident.get_by_role("status")).to_contain_text(re.compile(answer))
    page.get_by_role("button", name="Save and recover").click()
    expect(page.locator("main")).to_contain_text(re.compile(r"Recovered \d+ held deliver"))

    expect(page.locator("main")).to_contain_text("No incident is open")
    page.get_by_role("link", name="Deliveries are failing").click()
    expect(incident).to_contain_text("BoldSign got its 200")
    expect(incident.locator(".lines").first).to_contain_text("Stored since")


@on("sqlite")
def test_outside_the_demo_no_link_logs_anyone_in(site):
    token = site.call(admin_token)
    assert site.client.get(f"/demo/{token}").status_code == 404
