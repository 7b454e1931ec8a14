"""Anyone can connect to a public URL."""

import itertools
import random
import resource
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from http.client import HTTPConnection

from app.receiving.quarantine import NOISE_SAMPLES
from tests.support.bodies import event, signed_headers
from tests.support.marks import on
from tests.support.scale import quickly_on, scaled
from tests.support.site import WEBHOOK
from tests.support.waiting import PATIENCE

HEAD = f"POST {WEBHOOK} HTTP/1.1\r\nHost: 127.0.0.1\r\n".encode()
BEGINNINGS = (
    b"",
    HEAD,
    HEAD + b"Content-Length: 3000\r\n\r\n{",
    HEAD + b"Transfer-Encoding: chunked\r\n\r\nff\r\n{",
    HEAD + b"Content-Length: 9000000\r\n\r\n" + bytes(140_000),
)


@on("sqlite")
def test_500_idle_and_half_sent_connections_hold_up_no_delivery_and_are_closed(drill, serve):
    # macOS allows 256 open files unless asked.
    allowed, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(allowed, 1024), most))
    server = drill.start(serve())
    for _ in range(scaled(1, 4)):
        connections = []
        for beginning in BEGINNINGS * 100:
            connections.append(drill.enter_context(socket.create_connection(("127.0.0.1", server.port), PATIENCE)))
            connections[-1].sendall(beginning)
        drill.answered(200, times=40)
        for connection in connections:
            with connection, suppress(ConnectionResetError):
                assert connection.recv(100)[:12] in (b"", b"HTTP/1.1 400")
    drill.settle()
    assert set(drill.traffic.statuses) == {200}
    assert server.items("rejections") == []
    # Each round leaves 300 bodies unfinished.
    assert 0 < server.log.count("did not arrive whole") < 100


def send_junk(port, number):
    noise, forged = random.Random(number).randbytes(50_000), event(documentId=f"forged {number}")
    path, body, headers = (
        (WEBHOOK, noise, {}),
        (WEBHOOK, b"[" * 5000 + noise[:8], {"X-BoldSign-Signature": "t=, s0=\xff"}),
        (WEBHOOK, forged, signed_headers(forged, "a guess")),
        (f"/webhooks/{number}", noise[:100], {}),
    )[number % 4]
    with closing(HTTPConnection("127.0.0.1", port, timeout=PATIENCE)) as connection:
        connection.request("POST", path, body, headers)
        return connection.getresponse().status


@quickly_on("sqlite")
def test_ten_junk_requests_beside_each_delivery_fail_none_and_alarm_nobody(drill, serve):
    server, webhook = drill.start(serve()), drill.traffic.webhook
    deliver, numbers, refusals = webhook.deliver, itertools.count(), []
    with ThreadPoolExecutor(40) as pool:

        def among_junk(*attempt):
            junk = [pool.submit(send_junk, server.port, next(numbers)) for _ in range(10)]
            status = deliver(*attempt)
            refusals.extend(one.result() for one in junk)
            return status

        webhook.deliver = among_junk
        drill.answered(200, times=100, lasting=scaled(0, 45))
        drill.settle()
    assert (set(drill.traffic.statuses), set(refusals)) == ({200}, {401, 404})
    assert len(refusals) > NOISE_SAMPLES
    assert 0 < [one["evidence"] for one in server.items("rejections")].count("noise") <= NOISE_SAMPLES
    drill.site.tick("incidents")
    assert drill.incidents() == []
