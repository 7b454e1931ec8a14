"""Forms that are sent twice, or from a tab that is out of date."""

import re

import pytest

from app.core.rules.roles import Role
from app.users import management
from tests.support.marks import on
from tests.support.site import PASSWORD, text_of

pytestmark = on("sqlite")
NEW = {"email": "new@example.com", "password": PASSWORD}


def open_tab(browser, page):
    """Returns a function that posts from that page as it is now, and gives the page that follows."""
    token = re.search(r'name="csrf_token" value="([^"]+)"', browser.get(page).text)[1]
    return lambda path, **fields: browser.client.post(path, data={"csrf_token": token, **fields}, follow_redirects=True)


def said(reply):
    return " ".join(text_of(reply.text, "[role=status], [role=alert]"))


@pytest.fixture(params=["welcome", "join"])
def link(request, site):
    if request.param == "welcome":
        return f"/welcome/{site.call(management.first_admin_token)}"
    return f"/join/{site.call(management.invite, NEW['email'], Role.ADMIN)}"


@pytest.mark.parametrize("first_reply", ["dropped", "kept"])
def test_a_double_click_on_a_one_time_link_logs_in(site, link, first_reply):
    browser, name = site.visitor(), site.app.config["SESSION_COOKIE_NAME"]
    post = open_tab(browser, link)
    cookie = browser.client.get_cookie(name).value
    post(link, **NEW)
    if first_reply == "dropped":
        browser.client.set_cookie(name, cookie)
    assert post(link, **NEW).status_code == 200
    assert browser.texts("/account", ".heading p") == [NEW["email"]]
    assert len(site.sql("SELECT * FROM audit_log WHERE actor != 'signwatch' AND detail NOT LIKE 'Invited%'")) == 1


def test_a_used_link_sets_no_other_password_and_guesses_through_it_are_limited(site, link):
    site.visitor().submit(link, **NEW)
    stranger = site.visitor()
    for _ in range(5):
        assert stranger.submit(link, **NEW | {"password": "another password"}).status_code == 404
    assert stranger.submit(link, **NEW).status_code == 404
    assert stranger.get("/").status_code == 303


def test_a_second_login_form_says_who_is_logged_in(site):
    site.visitor("viewer")
    browser = site.visitor()
    post = open_tab(browser, "/login")
    browser.log_in("viewer@example.com")
    assert "already logged in as viewer@example.com" in said(post("/login", **NEW))


def test_a_login_form_whose_cookie_is_gone_says_to_reload(site):
    browser = site.visitor()
    post = open_tab(browser, "/login")
    browser.client.delete_cookie(site.app.config["SESSION_COOKIE_NAME"])
    assert "Reload the page" in post("/login", **NEW).text


def test_logging_out_from_an_old_tab_says_what_happened(site):
    post = open_tab(site.admin, "/")
    site.admin.submit("/logout")
    assert "already logged out" in said(post("/logout"))
    assert "not done" in said(post("/settings/users", email="new@example.com", role="admin"))
    site.admin.log_in("admin@example.com")
    reply = post("/logout")
    assert "still logged in as admin@example.com" in said(reply)
    token = re.search(r'name="csrf_token" value="([^"]+)"', reply.text)[1]
    site.admin.client.post("/logout", data={"csrf_token": token})
    assert site.admin.get("/").status_code == 303


@pytest.mark.parametrize("change", ["role", "enable"])
def test_what_already_holds_ends_no_login_and_is_not_audited(site, change):
    colleague, admin = site.visitor("support"), site.admin
    before = site.sql("SELECT * FROM audit_log")
    assert "Nothing changed" in admin.act(f"/settings/users/1/{change}", role="support")
    assert (colleague.get("/").status_code, site.sql("SELECT * FROM audit_log")) == (200, before)


@pytest.mark.parametrize("change", ["disable", "remove"])
def test_a_change_is_made_once(site, change):
    site.visitor("support")
    assert "support@example.com" in site.admin.act(f"/settings/users/1/{change}")
    assert "Nothing changed" in site.admin.act(f"/settings/users/1/{change}")


@pytest.mark.parametrize("change", ["role", "reset", "remove"])
def test_an_old_tab_does_not_undo_what_it_never_showed(site, change):
    link = f"/join/{site.call(management.invite, NEW['email'], Role.VIEWER)}"
    row = site.admin.get("/settings/users").text.partition('action="/settings/users/1/role"')[2]
    version = re.search(r'name="version" value="([^"]+)"', row)[1]
    newcomer = site.visitor()
    newcomer.submit(link, **NEW)
    site.admin.act("/settings/users/1/role", role="support")
    assert site.admin.submit(f"/settings/users/1/{change}", role="admin", version=version).status_code == 409
    assert newcomer.log_in(NEW["email"]).status_code == 303


def test_the_same_password_is_no_change(site):
    assert "Nothing changed" in site.admin.act("/account", current=PASSWORD, password=f" {PASSWORD}")
    assert "not your current password" in site.admin.submit("/account", current="guess", password="a new one!").text
