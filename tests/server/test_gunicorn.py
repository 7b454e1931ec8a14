import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.bodies import event, signed_headers
from tests.support.marks import on
from tests.support.server import GUNICORN
from tests.support.waiting import PATIENCE, eventually


def test_one_event_20_times_at_once_on_two_workers_is_one_event_with_20_deliveries(server):
    body = event()
    eventually(lambda: len(server.workers) == 2)
    with ThreadPoolExecutor(20) as pool:
        assert list(pool.map(server.post, [body] * 20)) == [200] * 20
    assert [one["deliveries"] for one in server.items("events")] == [20]


@pytest.mark.parametrize("options", ["", "--preload", "--worker-class sync", "--worker-class gthread --threads 4"])
def test_plain_gunicorn_serves_the_same_product_jobs_included(serve, options):
    server = serve((*GUNICORN, *options.split()))
    assert server.post(event()) == 200
    eventually(lambda: server.items("documents"))
    eventually(lambda: "/welcome/" in server.log)
    assert "Traceback" not in server.log


@on("sqlite")
def test_a_chunked_body_verifies_and_a_huge_one_is_refused_unread(server):
    body = event()
    chunked = server.http.post("/webhooks/boldsign", content=iter([body[:9], body[9:]]), headers=signed_headers(body))
    assert chunked.status_code == 200
    with socket.create_connection(("127.0.0.1", server.port), timeout=PATIENCE) as connection:
        connection.sendall(b"POST /webhooks/boldsign HTTP/1.1\r\nHost: x\r\nContent-Length: 99999999999\r\n\r\n")
        assert connection.recv(100).startswith(b"HTTP/1.1 413")
