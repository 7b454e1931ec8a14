import socket
from contextlib import closing

import pytest
from werkzeug import Request, Response

from app.simulator.transport import NO_ANSWER, HttpDelivery, require_loopback, serve
from tests.support.waiting import PATIENCE


@pytest.mark.parametrize(
    "url",
    [
        "https://example.com/",
        "http://192.0.2.1/",
        "http://127.0.0.1@example.com/",
        "ftp://127.0.0.1/",
        "",
        "http://[",
    ],
)
def test_only_loopback_urls_pass_the_rule(url):
    with pytest.raises(ValueError, match="only to loopback"):
        require_loopback(url)


def test_http_delivery_applies_the_rule_before_it_connects():
    with closing(HttpDelivery()) as deliver, pytest.raises(ValueError, match="only to loopback"):
        deliver("file:///nothing", {}, b"")


def test_a_delivery_arrives_byte_for_byte_and_follows_no_redirect():
    seen = []

    @Request.application
    def receiver(request):
        seen.append((request.headers["X-Token"], request.get_data()))
        return Response(status=307, headers={"Location": "/elsewhere"})

    with serve(receiver) as url, closing(HttpDelivery(PATIENCE)) as deliver:
        assert deliver(url, {"X-Token": "abc"}, "Zoë".encode()) == 307
    assert seen == [("abc", "Zoë".encode())]


def test_a_refused_connection_is_no_answer():
    with socket.socket() as unlistening, closing(HttpDelivery()) as deliver:
        unlistening.bind(("127.0.0.1", 0))
        assert deliver(f"http://127.0.0.1:{unlistening.getsockname()[1]}/", {}, b"") == NO_ANSWER
