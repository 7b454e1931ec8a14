import re

import pytest
from playwright.sync_api import expect

from app.core.rules.roles import Role
from app.users import management
from tests.support.marks import on
from tests.support.site import PASSWORD

pytestmark = on("sqlite")


def test_a_new_link_is_in_view_below_many_users(site, server, page, log_in):
    for number in range(15):
        site.call(management.invite, f"user{number:02}@example.com", Role.VIEWER)
    page.set_viewport_size({"width": 390, "height": 700})
    page.on("dialog", lambda dialog: dialog.accept())
    log_in(server, path="/settings/users")
    page.get_by_label("Email").fill("bob@example.com,")
    page.get_by_role("button", name="Create invite link").dblclick()
    expect(page.get_by_text("Send this link to bob@example.com.")).to_be_in_viewport()
    expect(page.get_by_text(re.compile("/join/"))).to_be_in_viewport()
    page.get_by_role("button", name="New link").last.click()
    expect(page.get_by_text("Send this link to user14@example.com.")).to_be_in_viewport()


def test_a_form_whose_first_reply_never_came_still_logs_in(site, server, page):
    page.goto(f"{server.url}/join/{site.call(management.invite, 'new@example.com', Role.VIEWER)}")
    page.get_by_label("Password").fill(PASSWORD)
    # The first half of a double click: the server acts on it, and the browser keeps no cookie from it.
    cookies = page.context.cookies()
    page.evaluate("fetch(location, {method: 'POST', body: new FormData(document.forms[0])}).then(() => 0)")
    page.context.add_cookies(cookies)
    page.get_by_role("button", name="Save and log in").click()
    expect(page.get_by_role("button", name="Log out")).to_be_visible()


@pytest.mark.parametrize(("click_count", "milliseconds"), [(1, 200), (2, 900)], ids=["tap", "slow double click"])
def test_a_second_click_does_nothing_to_the_row_that_has_moved_under_it(
    site, server, page, log_in, click_count, milliseconds
):
    for name in ("ann", "bob"):
        site.call(management.invite, f"{name}@example.com", Role.VIEWER)
    log_in(server, path="/settings/users")
    # The gap between the clicks is set, however long this machine takes to load the page.
    page.add_init_script(f"Date.now = () => Number(sessionStorage.getItem('form-sent-at')) + {milliseconds}")
    page.context.new_cdp_session(page).send("Animation.setPlaybackRate", {"playbackRate": 0})
    page.get_by_role("button", name="Disable").last.click()
    expect(page.get_by_text("Disabled bob@example.com")).to_be_visible()
    page.wait_for_load_state()

    page.evaluate("addEventListener('submit', () => (window.wasSent = true), true)")
    box = page.get_by_role("button", name="Disable").bounding_box()
    page.mouse.move(box["x"] + 5, box["y"] + 5)
    page.mouse.down(click_count=click_count)
    page.mouse.up(click_count=click_count)
    assert page.evaluate("window.wasSent") is None
    assert [user.email for user in site.call(management.list_users) if user.disabled_at] == ["bob@example.com"]


def test_an_error_in_a_row_resizes_no_column(server, page, log_in):
    log_in(server, path="/settings/users")
    before = page.locator("thead th").evaluate_all("cells => cells.map(cell => cell.offsetWidth)")
    page.get_by_label("Role of").select_option("viewer")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("alert")).to_contain_text("no admin")
    assert page.locator("thead th").evaluate_all("cells => cells.map(cell => cell.offsetWidth)") == before
