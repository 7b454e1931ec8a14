import pytest

from app.forwarding import destinations
from tests.support.marks import on

pytestmark = on("sqlite")
URL = "https://app.example.com/hook"


def by_page(site, url, headers=None):
    fields = {"headers": "\n".join(f"{name}: {value}" for name, value in (headers or {}).items())}
    fields |= {"forget_headers": "on"} if headers == {} else {}
    return site.admin.submit("/forwarding/1/edit", name="app", url=url, environments="Live", **fields)


def by_api(site, url, headers=None):
    wanted = {"name": "app", "url": url, "headers": headers}
    return site.client.put("/api/v1/destinations/1", json=wanted, headers=site.bearer())


@pytest.fixture(params=[by_page, by_api])
def change(request, site):
    site.admin.act("/forwarding/new", name="app", url=URL, environments="Live", headers="X-Key: private")
    return lambda *arguments: request.param(site, *arguments)


def stored(site):
    return site.call(lambda: destinations.credentials_of(destinations.get(1)))[:2]


def test_stored_headers_never_follow_a_destination_to_another_origin(site, change):
    for url in (
        "https://other.example.com/hook",
        "http://app.example.com/hook",
        "http://app.example.com:443/hook",
        "https://app.example.com:8443/hook",
        "https://app.example.com@other.example.com/hook",
    ):
        reply = change(url)
        assert (reply.status_code, "Enter the headers again (X-Key)" in reply.text) == (400, True), url
        assert "private" not in reply.text
        assert stored(site) == (URL, {"X-Key": "private"})


def test_they_stay_while_the_origin_does(site, change):
    for url in ("", "https://app.example.com/other?a=1", "https://APP.example.com:443/hook"):
        change(url)
        assert stored(site) == (url or URL, {"X-Key": "private"})


def test_they_can_be_entered_again_or_removed(site, change):
    for url, headers in (("https://a.example.com/", {"X-Key": "new"}), ("https://b.example.com/", {})):
        change(url, headers)
        assert stored(site) == (url, headers)
    change(URL)
    assert stored(site) == (URL, {})
