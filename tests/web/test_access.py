import re
from datetime import timedelta

import pytest
import time_machine

from app.users import management
from tests.support.bodies import event
from tests.support.marks import on
from tests.support.site import PASSWORD, now

PUBLIC = {
    "static",
    "login.form",
    "login.submit",
    "login.enter_demo",
    "setup.welcome",
    "account.join",
    "single_sign_on.authorize",
    "single_sign_on.callback",
    "healthz.check",
    "openapi",
}
ROLES = ["viewer", "support", "admin"]


def routes(app):
    for rule in app.url_map.iter_rules():
        path = re.sub(r"<[^>]+>", "1", re.sub(r"<any\((\w+)[^>]+>", r"\1", rule.rule))
        for method in rule.methods - {"HEAD", "OPTIONS"}:
            yield rule.endpoint, method, path, app.view_functions[rule.endpoint]


@on("sqlite")
def test_every_route_names_a_role_and_enforces_it(site):
    visitors = {role: site.visitor(role) for role in ROLES}
    stranger = site.visitor()
    for endpoint, method, path, view in routes(site.app):
        assert hasattr(view, "is_public") == (endpoint in PUBLIC - {"static"}), endpoint
        if endpoint in PUBLIC:
            continue
        if hasattr(view, "token_role"):
            assert visitors["admin"].client.open(path, method=method).status_code == 401, path
            for role in ROLES[: ROLES.index(view.token_role)]:
                assert site.client.open(path, method=method, headers=site.bearer(role)).status_code == 403, path
            continue
        assert stranger.client.open(path, method=method).location.startswith("/login"), path
        for role in ROLES[: ROLES.index(view.role)]:
            assert visitors[role].client.open(path, method=method).status_code == 403, path
        if method == "POST":
            assert visitors["admin"].client.post(path).status_code == 400, f"{path} needs no CSRF token"
        if path.startswith("/settings"):
            assert view.role == "admin", path


@on("sqlite")
def test_raw_bodies_are_for_support_and_held_bodies_for_admins(site):
    site.deliver(event(event_id="one"))
    site.post(event(messageTitle="Held title"), "wrong")
    viewer, support = site.visitor("viewer"), site.visitor("support")
    assert [one.get("/events/one").status_code for one in (viewer, support)] == [403, 200]
    assert site.client.get("/api/v1/events/one/body", headers=site.bearer("viewer")).status_code == 403
    assert ["Held title" in one.text("/rejections/1") for one in (support, site.admin)] == [False, True]
    assert support.get("/rejections/1/body").status_code == 403


def test_the_first_admin_link_works_once(site):
    link = f"/welcome/{site.call(management.first_admin_token)}"
    visitor = site.visitor()
    assert visitor.get("/welcome/guess").status_code == 404
    assert "at least 8 characters" in visitor.submit(link, email="a@example.com", password="short").text
    assert visitor.submit(link, email=" A@Example.com ", password=PASSWORD).location == "/setup"
    assert site.visitor().submit(link, email="b@example.com", password=PASSWORD).status_code == 404
    assert site.visitor().log_in("a@example.COM\n", f"{PASSWORD} ").status_code == 303
    assert site.sql("SELECT password_hash FROM users")[0][0].startswith("$argon2id$")


def test_guesses_are_throttled_for_a_while(site):
    site.visitor("viewer")
    guesser = site.visitor()
    assert [guesser.log_in("viewer@example.com", "wrong").status_code for _ in range(6)] == [401] * 5 + [429]
    assert guesser.log_in("viewer@example.com").status_code == 429
    elsewhere = site.visitor()
    elsewhere.client.environ_base["REMOTE_ADDR"] = "192.0.2.9"
    assert elsewhere.log_in("viewer@example.com").status_code == 303
    with time_machine.travel(now() + timedelta(minutes=16)):
        assert guesser.log_in("viewer@example.com").status_code == 303


def test_a_copied_cookie_is_worthless_after_logging_out(site):
    name = site.app.config["SESSION_COOKIE_NAME"]
    thief = site.visitor()
    thief.client.set_cookie(name, site.admin.client.get_cookie(name).value)
    assert thief.get("/").status_code == 200
    site.admin.submit("/logout")
    assert thief.get("/").status_code == 303


@on("sqlite")
def test_a_login_lasts_while_it_is_used_and_ends_when_it_is_not(site):
    admin, start = site.admin, now()
    for days, status in ((10, 200), (20, 200), (35, 303)):
        with time_machine.travel(start + timedelta(days=days)):
            assert admin.get("/documents").status_code == status


@on("sqlite")
@pytest.mark.parametrize("target", ["//example.org", "/\\example.org", "https://example.org", "/\t/example.org", "x:y"])
def test_login_never_leads_to_another_site(site, target):
    assert site.admin.get("/login", query_string={"next": target}).location == "/"


@on("sqlite")
@pytest.mark.parametrize(("public_url", "secure"), [("", False), ("HTTPS://sign.example.com/", True)])
def test_cookies_and_headers_are_safe(open_site, public_url, secure):
    reply = open_site(SIGNWATCH_PUBLIC_URL=public_url).client.get("/login")
    flags = reply.headers["Set-Cookie"].split("; ")
    assert {"HttpOnly", "SameSite=Lax"} <= set(flags)
    assert ("Secure" in flags) == secure
    assert "default-src 'none'" in reply.headers["Content-Security-Policy"]
    assert "unsafe" not in reply.headers["Content-Security-Policy"]
