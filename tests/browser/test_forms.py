"""Where a form's result appears, on a phone's short screen, and what a second click or a second tab does."""

import pytest
from playwright.sync_api import expect

from tests.support.marks import on

pytestmark = on("sqlite")


@pytest.fixture(autouse=True)
def phone(page):
    page.set_viewport_size({"width": 390, "height": 500})


def messages(page):
    return page.locator("main [role=status], main [role=alert]")


def expect_only_message(page, text):
    expect(messages(page)).to_contain_text([text])
    expect(messages(page)).to_have_count(1)
    expect(messages(page)).to_be_in_viewport(ratio=0.99)


def test_one_result_at_a_time_appears_at_the_form_that_was_sent(server, page, log_in):
    log_in(server, path="/settings/webhooks/1")
    page.get_by_label("Age limit").fill("3000")
    page.get_by_role("button", name="Save guards").click()
    expect_only_message(page, "Saved the guards")
    expect(page.get_by_role("button", name="Save guards")).to_be_in_viewport()

    page.get_by_label("Age limit").fill("soon")
    expect(messages(page)).to_have_count(0)
    page.get_by_role("button", name="Save guards").click()
    expect_only_message(page, "whole number")

    page.get_by_label("New secret").fill("another")
    page.get_by_role("button", name="Try it").click()
    expect_only_message(page, "Nothing has been saved")
    expect(page.get_by_label("New secret")).to_have_value("another")


def test_a_result_comes_into_view_when_its_form_is_gone(server, page, log_in):
    log_in(server, path="/settings/tokens")
    for number in range(5):
        page.get_by_label("Name").fill(f"script {number}")
        page.get_by_role("button", name="Add token").click()
        expect(page.get_by_role("row", name=f"script {number}")).to_be_visible()
        expect_only_message(page, f"Copy the token “script {number}” now")

    page.get_by_label("Name").fill("script 0")
    page.get_by_role("button", name="Add token").click()
    expect_only_message(page, "already a token named")

    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Revoke").last.click()
    expect_only_message(page, "Revoked")


def test_a_double_click_sends_once_and_a_stale_tab_overwrites_nothing(server, page, log_in):
    log_in(server, path="/settings/time-zone")
    stale = page.context.new_page()
    stale.goto(page.url)
    posts = []
    page.on("request", lambda request: request.method == "POST" and posts.append(request.url))

    page.get_by_label("Name").fill("Europe/Paris")
    page.get_by_role("button", name="Save").evaluate("button => { button.click(); button.click() }")
    expect_only_message(page, "Days now follow Europe/Paris")
    assert len(posts) == 1

    stale.get_by_label("Name").fill("Asia/Tokyo")
    stale.get_by_role("button", name="Save").click()
    expect_only_message(stale, "Not saved: this was changed after you opened the page")
    expect(stale.get_by_label("Name")).to_have_value("Asia/Tokyo")

    stale.get_by_label("Name").fill("europe/paris")
    stale.get_by_role("button", name="Save").click()
    expect_only_message(stale, "Nothing changed: days already follow Europe/Paris")
