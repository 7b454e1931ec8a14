"""Deliveries at 100 a second into a long history, while something else keeps the server busy."""

import multiprocessing
import re
import selectors
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx

from app.simulator import transport
from app.simulator.account import Account
from app.simulator.api.server import DocumentsApi
from app.simulator.bulk import event_bodies
from benchmarks.load import as_request, send_steadily
from benchmarks.stage import log_in, name_of, report, scalar, timed_command, worker_memory_mb
from tests.support.server import Server

_SECONDS = 20


def measure(cluster, settings, *, seed):
    """It ends with a purge, so the history is of no use afterwards."""
    # Made beforehand, or making them would count as waiting. They last for half an hour.
    requests = iter([as_request(body) for body in event_bodies(180_000, seed=seed + 2, start=int(time.time()))])

    def beside(what, server, until):
        run = send_steadily(server.port, requests, per_second=100, until=until)
        memory = worker_memory_mb(server)
        met = run.p99_ms < 100 and memory < 150
        report(
            f"{name_of(cluster)}: p99 at 100/s beside {what}",
            f"{run.p99_ms:.0f} ms, {memory:.0f} MB a worker",
            "100 ms, 150 MB",
            met,
        )

    with Server(settings) as server, ThreadPoolExecutor(1) as pool:
        rebuild = pool.submit(timed_command, settings, "rebuild")
        beside("a whole rebuild", server, lambda _: rebuild.done())
    seconds, memory = rebuild.result()
    report(f"{name_of(cluster)}: that rebuild", f"{seconds:.0f} s, {memory:.0f} MB", "under 150 MB", memory < 150)

    loads = {
        "nothing else": _nothing,
        "200 open tabs": _tabs,
        "an export": _export,
        "a backfill": _backfill,
        "a purge": _purge,
    }
    for what, load in loads.items():
        with load(settings) as (server, is_running):
            beside(what, server, lambda seconds: seconds > _SECONDS)
            assert is_running(), f"{what} ended before the deliveries did"


@contextmanager
def _nothing(settings):
    with Server(settings) as server:
        yield server, lambda: True


@contextmanager
def _tabs(settings):
    with Server(settings) as server:
        log_in(server)
        cookie = "; ".join(f"{name}={value}" for name, value in server.http.cookies.items())
        with _in_another_process(_poll_as_tabs, server.port, cookie, server.http.get("/").text) as process:
            yield server, process.is_alive


def _poll_as_tabs(port, cookie, page, tabs=200):
    """Each tab makes the requests that the front page's own markup asks for, as often as it asks."""
    polls = re.findall(r'data-poll="([^"]+)" data-every="(\d+)"', page.replace("&amp;", "&"))
    assert len(polls) == 4, polls
    selector, began = selectors.DefaultSelector(), time.monotonic()
    waiting = [
        [began + int(every) * tab / tabs, path, int(every), None] for tab in range(tabs) for path, every in polls
    ]
    while True:
        for poll in waiting:
            if poll[0] <= time.monotonic() and poll[3] is None:
                connection, poll[3] = socket.create_connection(("127.0.0.1", port)), b""
                connection.sendall(f"GET {poll[1]} HTTP/1.0\r\nCookie: {cookie}\r\nHX-Request: true\r\n\r\n".encode())
                selector.register(connection, selectors.EVENT_READ, poll)
        for key, _ in selector.select(timeout=0.005):
            poll = key.data
            if received := key.fileobj.recv(1 << 20):
                poll[3] += received
                continue
            assert poll[3][9:12] in (b"200", b"204"), poll[3][:100]
            if following := re.search(rb'data-poll="(%s\?[^"]+)"' % poll[1].partition("?")[0].encode(), poll[3]):
                poll[1] = following[1].decode().replace("&amp;", "&")
            poll[0], poll[3] = max(poll[0] + poll[2], time.monotonic()), None
            selector.unregister(key.fileobj).fileobj.close()


@contextmanager
def _export(settings):
    with Server(settings) as server, _in_another_process(_download, server.url, server.bearer) as process:
        yield server, process.is_alive


def _download(url, headers):
    while True:
        with httpx.stream("GET", f"{url}/api/v1/exports/events", headers=headers, trust_env=False) as reply:
            for _ in reply.raise_for_status().iter_raw():
                pass


@contextmanager
def _backfill(settings):
    urls = multiprocessing.get_context("spawn").Queue()
    with _in_another_process(_serve_api, urls):
        url, key = urls.get(timeout=120)
        access = {"BOLDSIGN_API_KEY": key, "BOLDSIGN_API_URL": url, "BOLDSIGN_ENVIRONMENT": "live"}
        running = "SELECT count(*) FROM reconciliation_runs WHERE finished_at IS NULL AND rows_read > 0"
        with Server(settings | access | {"BOLDSIGN_SCOPE": "account", "SIGNWATCH_API_BUDGET": 1800}) as server:
            yield server, lambda: scalar(settings, running)


def _serve_api(urls):
    account = Account(seed=-1, now=int(time.time()))
    account.add_old_documents(50_000)
    with transport.serve(api := DocumentsApi(account)) as url:
        urls.put((url, api.key))
        time.sleep(3600)


@contextmanager
def _purge(settings):
    with Server(settings | {"SIGNWATCH_KEEP_DOCUMENTS_DAYS": 1}) as server:
        purging = "SELECT count(*) FROM leases WHERE name = 'retention' AND EXISTS (SELECT 1 FROM purged_documents)"
        yield server, lambda: scalar(settings, purging)


@contextmanager
def _in_another_process(work, *arguments):
    process = multiprocessing.get_context("spawn").Process(target=work, args=arguments, daemon=True)
    process.start()
    try:
        time.sleep(2)
        yield process
    finally:
        process.terminate()
