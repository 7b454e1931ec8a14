import json
import os
import re
import signal
import socket
from contextlib import suppress

import psutil
import pytest
from prometheus_client.parser import text_string_to_metric_families

from benchmarks.load import as_request, send_all
from tests.support.bodies import SECRET, event
from tests.support.marks import on
from tests.support.server import ROOT
from tests.support.site import PASSWORD
from tests.support.waiting import PATIENCE, eventually


def samples_in(text):
    families = text_string_to_metric_families(text)
    return {
        (one.name.removeprefix("signwatch_"), *one.labels.values()): one.value
        for family in families
        for one in family.samples
    }


def scrape(server):
    return samples_in(server.http.get("/metrics", headers=server.bearer | {"Connection": "close"}).text)


def sockets_of(worker, status):
    with suppress(psutil.NoSuchProcess):
        return [one for one in worker.net_connections() if one.status == status]
    return []


def test_metrics_add_up_across_workers_and_a_restart(server):
    send_all(server.port, [as_request(event()) for _ in range(200)])
    # Only a rejection that names a known document counts as a failure at once.
    eventually(lambda: "status" in server.api("documents/lease"))
    assert [server.post(body, "wrong") for body in [event()] * 3] == [401] * 3
    eventually(lambda: scrape(server)["answer_seconds_count",] == 203)
    for samples in [scrape(server) for _ in range(6)]:
        assert (samples["deliveries_total", "accepted"], samples["deliveries_total", "wrong_secret"]) == (200, 3)
    assert 7 * 86400 < samples["seconds_until_disable", "Live", "default"] < 8 * 86400
    assert samples["answer_seconds_sum",] > 0

    server.post(event())
    server.process.terminate()
    server.process.wait()
    samples = scrape(server.start())
    assert (samples["deliveries_total", "accepted"], samples["webhook_failing", "Live", "default"]) == (201, 0)
    assert server.http.get("/metrics").status_code == 401


@on("sqlite")
def test_every_metric_in_the_example_rules_exists(watch):
    watched = watch(reconciling=True)
    site = watched.site
    site.client.post(
        "/api/v1/destinations",
        json={"name": 'a "b"', "url": "http://127.0.0.1:9", "paused": True},
        headers=site.bearer(),
    )
    watched.fail()
    watched.look("reconciliation", "forwarding")
    samples = samples_in(site.client.get("/metrics", headers=site.bearer("viewer")).text)
    assert set(re.findall(r"signwatch_(\w+)", (ROOT / "deploy/prometheus-rules.yml").read_text())) <= {
        key[0] for key in samples
    }
    assert samples["forwarding_backlog", 'a "b"'] == 1
    assert samples["api_budget_used",] == len(watched.boldsign.calls()) > 0


@on("sqlite")
@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGHUP, signal.SIGINT])
def test_a_stop_or_reload_finishes_deliveries_in_flight(server, how):
    requests = [as_request(event()) for _ in range(4)]
    connections = [socket.create_connection(("127.0.0.1", server.port), timeout=PATIENCE) for _ in requests]
    for connection, request in zip(connections, requests, strict=True):
        connection.sendall(request[:-50])
    ours = {connection.getsockname() for connection in connections}

    def held_by(worker):
        return ours & {one.raddr for one in sockets_of(worker, psutil.CONN_ESTABLISHED)}

    eventually(lambda: sum(len(held_by(worker)) for worker in server.workers) == 4)
    busy = list(filter(held_by, server.workers))
    # A terminal sends Ctrl-C to the workers too.
    (os.killpg if how == signal.SIGINT else os.kill)(server.process.pid, how)
    eventually(lambda: not any(sockets_of(worker, psutil.CONN_LISTEN) for worker in busy))
    for connection, request in zip(connections, requests, strict=True):
        with connection:
            connection.sendall(request[-50:])
            assert connection.recv(100).startswith(b"HTTP/1.1 200")
    if how != signal.SIGHUP:
        assert server.process.wait(PATIENCE) == 0
        server.start()
    server.http.close()
    assert server.command("export", "events", "--format", "jsonl").count("Sent") >= 4


@on("sqlite")
def test_the_log_is_json_and_holds_no_secret_token_or_person(site, serve):
    admin = site.admin
    invitation = re.search(r"/join/\w+", admin.submit("/settings/users", email="zq@example.com", role="viewer").text)[0]
    server = serve(SIGNWATCH_NOTIFY_URLS="json://127.0.0.1:9/hush", SIGNWATCH_HEARTBEAT_URL="http://127.0.0.1:9/hush")
    path = server.command("webhook", "add", "other")
    server.post(event(), "wrong", path=path)
    server.post(event())
    eventually(lambda: server.items("documents"))
    for request in (f"GET {path}?q=hush HTTP/9\r\n\r\n", "GET / HTTP/1.1\r\nAuthorization hush\r\n\r\n"):
        with socket.create_connection(("127.0.0.1", server.port)) as connection:
            connection.sendall(request.encode())
            assert connection.recv(100).startswith(b"HTTP/1.1 4")
    # Faults whose own words would quote a path and a row.
    site.sql("UPDATE event_facts SET data = :data", data=b'["1", "Sent", 1, "Signer 1"]')
    site.sql("UPDATE users SET role = 'hush' WHERE link_hash IS NOT NULL")
    cookie = admin.client.get_cookie(site.app.config["SESSION_COOKIE_NAME"])
    for page in ("/people/signer1@example.com", invitation):
        assert server.http.get(page, headers={"Cookie": f"{cookie.key}={cookie.value}"}).status_code == 500

    lines = [json.loads(line) for line in server.log.splitlines()]
    assert {"time", "level", "logger", "pid", "message"} <= lines[0].keys()
    assert [line["error"] for line in lines if "Exception on" in line["message"]] == ["ValidationError", "LookupError"]
    for private in (SECRET, PASSWORD, "hush", "Signer 1", "signer1", path[-32:], invitation[-40:]):
        assert private not in server.log
