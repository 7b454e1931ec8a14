import ssl

import httpx
import pytest
from playwright.sync_api import expect

from tests.support.bodies import event, signed_headers
from tests.support.marks import on
from tests.support.nginx import nginx
from tests.support.site import PASSWORD
from tests.support.waiting import PATIENCE, free_port

pytestmark = on("sqlite")


@pytest.fixture(scope="session")
def browser_context_args(browser_context_args):
    return browser_context_args | {"ignore_https_errors": True}


def client(certificate, address="127.0.0.1"):
    trusting = ssl.create_default_context(cafile=certificate)
    transport = httpx.HTTPTransport(verify=trusting, local_address=address)
    return httpx.Client(transport=transport, timeout=PATIENCE, trust_env=False)


def test_nginx_shows_outsiders_the_receiver_alone_and_passes_over_a_dead_host(serve, tmp_path):
    port = free_port()
    url = f"https://127.0.0.1:{port}"
    server = serve(SIGNWATCH_PUBLIC_URL=url, SIGNWATCH_TRUSTED_PROXIES=1)
    with nginx(tmp_path, port, [free_port(), server.port]) as certificate, client(certificate, "127.0.0.2") as outsider:
        for body in (event(), event(documentDescription="x" * 5_000_000)):
            assert (
                outsider.post(f"{url}/webhooks/boldsign", content=body, headers=signed_headers(body)).status_code == 200
            )
        outsider.post(f"{url}/webhooks/boldsign", content=event(), headers={"X-Forwarded-For": "203.0.113.5"})
        for path in ("/login", "/metrics", "/api/v1/openapi.json", "/webhooks/%2e%2e/login", "/webhooks/..%2flogin"):
            assert outsider.get(url + path).status_code == 403
        with client(certificate) as insider:
            for size in (1, 12_000, 30_000):
                assert insider.get(f"{url}/login", headers={"Cookie": f"sign_on={'c' * size}"}).status_code == 200
    assert [one["address"] for one in server.items("rejections")] == ["127.0.0.2"]


@pytest.mark.parametrize("strips", [False, True])
def test_under_a_sub_path_everything_carries_the_prefix(serve, tmp_path, page, strips):
    port = free_port()
    url = f"https://127.0.0.1:{port}/sign"
    server = serve(SIGNWATCH_PUBLIC_URL=f"{url}/", SIGNWATCH_TRUSTED_PROXIES=1)
    server.command("user", "add", "admin@example.com", "--role", "admin", "--password-stdin", stdin=PASSWORD)
    strip = "rewrite ^/sign(/.*) $1 break;" * strips
    changes = {
        "location /webhooks/ {": f"location /sign/webhooks/ {{{strip}",
        "location / {": f"location /sign/ {{{strip}",
    }
    answers = []
    page.on("response", lambda response: answers.append((response.url, response.status)))
    with nginx(tmp_path, port, [server.port], changes) as certificate, client(certificate) as boldsign:
        page.goto(f"{url}/setup")
        page.get_by_label("Email").fill("admin@example.com")
        page.get_by_label("Password").fill(PASSWORD)
        page.get_by_role("button", name="Log in").click()
        webhook = page.locator(".copyable code").first.inner_text()
        assert (page.url, webhook) == (f"{url}/setup", f"{url}/webhooks/boldsign")
        page.get_by_role("link", name="Overview").click()
        body = event()
        assert boldsign.post(webhook, content=body, headers=signed_headers(body)).status_code == 200
        expect(page.locator("#feed")).to_contain_text("Lease")
        page.goto(f"{url}/settings/time-zone")
        page.get_by_label("Name").fill("Europe/Paris")
        page.get_by_role("button", name="Save").click()
        expect(page.get_by_text("Days now follow")).to_be_visible()
        for path in ("/", "/documents/lease", "/alerts", "/settings/users"):
            page.goto(url + path)
            links = page.locator("[href], [action], [hx-get], [data-poll]").evaluate_all(
                "all => all.flatMap(one => [...one.attributes].map(attribute => attribute.value))"
            )
            assert [link for link in links if link.startswith("/") and not link.startswith("/sign/")] == []
    assert [answer for answer in answers if not answer[0].startswith(url) or answer[1] >= 400] == []
    assert [cookie["path"] for cookie in page.context.cookies()] == ["/sign"]


def test_links_in_alerts_carry_the_prefix(watch):
    watched = watch(settings={"SIGNWATCH_PUBLIC_URL": "https://example.com/sign/"})
    watched.fail()
    assert "https://example.com/sign/alerts/1" in watched.listener.messages[0]["message"]
