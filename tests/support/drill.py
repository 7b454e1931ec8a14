"""Real servers under the simulator's traffic, and what must hold whatever is done to them."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import httpx

from tests.support.traffic import Traffic
from tests.support.waiting import PATIENCE, eventually, reaches


class Drill(ExitStack):
    def __init__(self, site):
        super().__init__()
        self.site = site
        self.traffic = self.enter_context(Traffic())
        self.servers = []
        self._settled = threading.Event()

    def start(self, *servers):
        self.servers = servers
        # pytest shows it if the test fails.
        self.callback(lambda: print(*(server.log[-5000:] for server in servers)))
        for server in servers:
            server.bearer = self.site.bearer()
        # A connection of the test's own would spare SQLite its recovery after a crash.
        self.site.close()
        self.traffic.start(*(server.url for server in servers))
        self._reader = self.enter_context(ThreadPoolExecutor(1)).submit(self._read)
        self.callback(self._settled.set)
        self.answered(200, times=20)
        return servers[0]

    def forward_to(self, url):
        # A short time-out makes for a short lease.
        wanted = {"name": "app", "url": url, "timeout_seconds": 3}
        assert self.site.client.post("/api/v1/destinations", json=wanted, headers=self.site.bearer()).status_code == 201

    def answered(self, status, *, times=1, lasting=0):
        """Waits for so many more such answers, and for at least so many seconds."""
        enough = self.traffic.statuses.count(status) + times
        time.sleep(lasting)
        reaches(enough, lambda: self.traffic.statuses.count(status))

    def until(self, check):
        return eventually(check)

    def said(self, words):
        self.until(lambda: any(words in server.log for server in self.servers))

    def incidents(self):
        return [(one["kind"], one["state"]) for one in self.servers[0].items("incidents")]

    def settle(self):
        """The fault is over. With no help, signwatch must come to agree with the simulator."""
        for server in self.servers:
            self.until(server.answers)
        self.answered(200, times=20)
        self.traffic.finish()
        self._settled.set()
        self._reader.result()

        account, server = self.traffic.account, self.servers[0]
        # What got a 200 is never sent again, so it is here only if it was kept.
        assert sorted(one["id"] for one in server.items("events")) == sorted(one.id for one in account.events)
        truth = {one.id: one.status for one in account.documents.values() if one.events}
        with suppress(AssertionError):
            self.until(lambda: self._statuses() == truth)
        assert self._statuses() == truth
        self.until(lambda: [one["state"] for one in server.items("webhooks")] == ["receiving"])
        for server in self.servers:
            assert "Traceback" not in server.log, server.log

    def _statuses(self):
        return {one["id"]: one["status"] for one in self.servers[0].items("documents")}

    def _read(self):
        """Someone who is looking meanwhile gets an answer too, if only that the database is away."""
        server = self.servers[0]
        with httpx.Client(base_url=server.url, headers=server.bearer, timeout=PATIENCE, trust_env=False) as http:
            while not self._settled.wait(0.5):
                with suppress(httpx.NetworkError, httpx.RemoteProtocolError):
                    assert http.get("/api/v1/documents?limit=5").status_code in (200, 503)
