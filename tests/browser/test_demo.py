import re

import pytest
from playwright.sync_api import expect

from app.services.demo import admin_token
from tests.support.marks import on
from tests.support.server import BIN, Server
from tests.support.site import now
from tests.support.waiting import eventually


@pytest.fixture
def demo(tmp_path, page):
    real = {"SIGNWATCH_DATA_DIR": tmp_path / "real", "BOLDSIGN_REGION": "nonsense", "TMPDIR": tmp_path}
    with Server(real, (BIN / "signwatch", "demo")) as server:
        page.goto(eventually(lambda: re.search(r"http\S+/demo/\S+", server.log), seconds=90)[0])
        yield server
    assert not (tmp_path / "real").exists()


def test_the_demo_has_a_past_live_traffic_reconciliation_and_a_panel(demo, page):
    expect(page.locator(".feed-row.fresh").first).to_be_visible(timeout=15_000)
    assert page.locator(".feed-row").count() > 50
    page.get_by_role("link", name="Reconciliation").click()
    expect(page.locator(".figures")).to_contain_text("Complete", timeout=30_000)
    with page.expect_popup() as panel:
        page.get_by_role("link", name="Cause some trouble").click()
    panel.value.get_by_role("button", name="Send junk").click()
    panel.value.wait_for_load_state()
    page.goto(f"{demo.url}/rejections")
    expect(page.locator("main")).to_contain_text("Wrong secret")


@on("sqlite")
def test_outside_the_demo_no_link_logs_anyone_in(site):
    token = site.call(admin_token, now=now())
    assert site.client.get(f"/demo/{token}").status_code == 404
