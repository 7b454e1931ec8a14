import re
from datetime import timedelta

import pytest
import time_machine

from app.users import management
from tests.support.everything import tables_holding
from tests.support.marks import on
from tests.support.server import run_command
from tests.support.site import PASSWORD, now, text_of


def link_in(reply):
    assert reply.status_code == 200, reply.text
    return text_of(reply.text, ".copyable code")[0].removeprefix("http://localhost")


def address_of(site, role):
    return f"/settings/users/{site.call(management.find, f'{role}@example.com').id}"


def test_an_invitation_works_once_and_gives_its_role(site):
    link = link_in(site.admin.submit("/settings/users", email=" New <New@Example.com>\n", role="Support"))
    assert tables_holding(site, link.rpartition("/")[2]) == []
    newcomer = site.visitor()
    assert newcomer.log_in("new@example.com", "").status_code == 401
    assert "at least 8 characters" in newcomer.submit(link, password="short").text
    assert newcomer.submit(link, password=PASSWORD).location == "/"
    assert newcomer.texts("/", ".who small") == ["Support"]
    assert site.visitor().submit(link, password="another password").status_code == 404
    assert site.visitor().log_in("new@example.com").status_code == 303


@on("sqlite")
def test_a_link_ends_with_time_with_a_newer_link_and_with_its_user(site):
    first = link_in(site.admin.submit("/settings/users", email="viewer@example.com", role="viewer"))
    second = link_in(site.admin.submit(f"{address_of(site, 'viewer')}/reset"))
    assert [site.client.get(link).status_code for link in (first, second)] == [404, 200]
    with time_machine.travel(now() + timedelta(days=7, minutes=1)):
        assert site.client.get(second).status_code == 404
    site.admin.act(f"{address_of(site, 'viewer')}/disable")
    assert site.client.get(second).status_code == 404


@pytest.mark.parametrize(("change", "login"), [("role", 303), ("disable", 401), ("reset", 401), ("remove", 401)])
def test_a_change_ends_that_persons_logins_at_once(site, change, login):
    colleague = site.visitor("support")
    assert site.admin.submit(f"{address_of(site, 'support')}/{change}", role="viewer").status_code in (200, 303)
    assert [one.get("/").status_code for one in (colleague, site.admin)] == [303, 200]
    assert colleague.log_in("support@example.com").status_code == login


@pytest.mark.parametrize("change", ["role", "disable", "reset", "remove"])
def test_the_last_admin_who_can_log_in_stays(site, change):
    link = link_in(site.admin.submit("/settings/users", email="next@example.com", role="admin"))
    path = f"{address_of(site, 'admin')}/{change}"
    assert "no admin who can log in" in site.admin.submit(path, role="viewer").text
    assert site.admin.get("/settings").status_code == 200
    site.visitor().submit(link, password=PASSWORD)
    site.admin.submit(path, role="viewer")
    assert site.admin.get("/settings").status_code == 303


@on("sqlite")
def test_a_locked_out_admin_sets_a_password_by_command(site, environment):
    admin = site.admin
    done = run_command(
        environment, "user", "reset-password", "Admin@Example.com", "--password-stdin", stdin="a new one!\r\n"
    )
    assert (done.returncode, done.stdout) == (0, ""), done.stderr
    assert admin.get("/").status_code == 303
    assert [admin.log_in("admin@example.com", one).status_code for one in (PASSWORD, "a new one!")] == [401, 303]
    assert run_command(environment, "user", "list").stdout == "admin@example.com\tadmin\tenabled\n"


@on("sqlite")
def test_changing_ones_password_needs_the_old_one_and_ends_other_logins(site):
    here, elsewhere = site.visitor("viewer"), site.visitor()
    elsewhere.log_in("viewer@example.com")
    assert here.submit("/account", current="a guess", password="a new one!").status_code == 400
    here.act("/account", current=PASSWORD, password="a new one!")
    assert [one.get("/").status_code for one in (here, elsewhere)] == [200, 303]


def test_a_token_is_shown_once_kept_as_a_hash_and_revocable(site, environment):
    def status(token):
        return site.client.get("/api/v1/events", headers={"Authorization": f"Bearer {token}"}).status_code

    first, second = (link_in(site.admin.submit("/settings/tokens", name=name, role="viewer")) for name in ("a", "b"))
    assert re.fullmatch(r"sw_\w{48}", first)
    assert first not in site.admin.get("/settings/tokens").text
    assert tables_holding(site, first) == []
    site.admin.act("/settings/tokens/revoke", name="a")
    assert [status(first), status(second)] == [401, 200]
    assert run_command(environment, "token", "revoke", " B ").returncode == 0
    assert status(second) == 401


@on("sqlite")
def test_an_invitation_is_for_one_whole_address(site):
    for typed, cause in (
        ("a@example.com, b@example.com", "one address at a time"),
        ("A <a@example.com>; B <b@example.com>", "one address at a time"),
        ("a@example.com\nb@example.com", "one address at a time"),
        ("a@example,com", "not an email address"),
        ("ann lee@example.com", "not an email address"),
    ):
        assert cause in site.admin.submit("/settings/users", email=typed, role="viewer").text
    site.admin.submit("/settings/users", email="bob@example.com,", role="viewer")
    assert site.sql("SELECT email FROM users ORDER BY id") == [("admin@example.com",), ("bob@example.com",)]
