"""Each stated limit, just below and far above, on workers whose memory is capped."""

import socket
import sys

import psutil
import pytest

from app.boldsign.json_values import MAX_ITEMS
from app.documents.rules.search import MAX_QUERY
from app.receiving.rules.rejections import MAX_BODY
from benchmarks.load import as_request, send_all
from tests.support.bodies import T0, event, signed, signer
from tests.support.marks import on
from tests.support.scale import quickly_on, scaled
from tests.support.site import WEBHOOK
from tests.support.waiting import PATIENCE, eventually

MEMORY = 768 << 20
NESTING = 500

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux can limit a process that is running")


@pytest.fixture
def capped(server, site):
    workers = eventually(lambda: len(server.workers) == 2 and server.workers)
    for worker in workers:
        worker.rlimit(psutil.RLIMIT_DATA, (MEMORY, MEMORY))
    server.bearer = site.bearer()
    yield server
    assert "Traceback" not in server.log, server.log
    assert server.workers == workers


def document(server, document_id, entries=1):
    def whole():
        found = server.api(f"documents/{document_id}")
        return len(found.get("timeline", ())) == entries and found

    return eventually(whole)


def holding(value, **fields):
    return event(extra="@", **fields).replace(b'"@"', value)


def nested(depth, **fields):
    # The body and its `data` are two levels.
    return holding(b"[" * (depth - 2) + b"]" * (depth - 2), **fields)


@on("sqlite")
def test_the_size_and_nesting_of_a_body(capped):
    # Empty objects are the most that a parser can make of so many bytes.
    dense = holding(b"[" + b"{}," * (MAX_BODY // 3 - 1000) + b"0]", documentId="dense").ljust(MAX_BODY)
    assert (capped.post(dense, "a guess"), capped.post(dense), capped.post(nested(NESTING))) == (401, 200, 200)
    assert document(capped, "dense")["title"] == document(capped, "lease")["title"] == "Lease"

    too_deep = nested(MAX_BODY // 2 - 1000)
    assert (capped.post(too_deep, "a guess"), capped.post(too_deep)) == (401, 200)
    assert capped.items("events")[0]["type"] == "Unreadable"

    with socket.create_connection(("127.0.0.1", capped.port), PATIENCE) as connection:
        connection.sendall(f"POST {WEBHOOK} HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Length: {10**12}\r\n\r\n".encode())
        assert connection.recv(12) == b"HTTP/1.1 413"
    assert capped.post(bytes(MAX_BODY + 1)) == 413


@quickly_on("sqlite")
def test_the_signers_of_a_document(capped):
    events = scaled(20, 300)
    for done in range(1, events + 1):
        signers = [(signed if number <= done else signer)(number) for number in range(1, MAX_ITEMS + 1)]
        assert capped.post(event("Signed", at=T0 + done, signerDetails=signers)) == 200
    assert len(document(capped, "lease", events)["signers"]) == MAX_ITEMS

    assert capped.post(event(documentId="crowd", signerDetails=list(map(signer, range(50_000))))) == 200
    assert len(document(capped, "crowd")["signers"]) == MAX_ITEMS

    groups = [signer(number, groupSigners=[{}] * MAX_ITEMS) for number in range(MAX_ITEMS)]
    for second in range(3):
        assert capped.post(event("Viewed", at=T0 + second, documentId="groups", signerDetails=groups)) == 200
    assert len(document(capped, "groups", 3)["signers"]) == MAX_ITEMS


@on("sqlite")
def test_the_length_of_a_search_and_of_a_page(capped):
    title = ("﷽契 " * MAX_QUERY)[:MAX_QUERY]
    send_all(capped.port, [as_request(event(documentId=f"d{n}", messageTitle=title)) for n in range(1000)])
    assert capped.post(event(messageTitle=title)) == 200
    eventually(lambda: capped.api("documents", q="lease")["items"])
    for path, query in (("events", {}), ("documents", {}), ("documents", {"q": title})):
        page = capped.api(path, limit=1000, **query)
        assert (len(page["items"]), bool(page["next_cursor"])) == (1000, True)
        for limit in (1001, 10**100):
            assert "limit" in capped.api(path, limit=limit, **query)["error"]
    assert f"{MAX_QUERY} characters" in capped.api("documents", q="a" * (MAX_QUERY + 1))["error"]
    assert capped.http.get("/api/v1/documents", params={"q": "a" * 60_000}).status_code in (400, 414)
