"""Steady signed traffic from the simulator, which retries as BoldSign does and remembers every answer."""

import itertools
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from app.simulator import traffic
from app.simulator.account import Account
from app.simulator.clock import DAY
from app.simulator.transport import HttpDelivery
from tests.support.bodies import SECRET
from tests.support.site import WEBHOOK
from tests.support.waiting import PATIENCE

_SENDERS = 4
_PAUSE = 0.1


class Traffic:
    """About 40 events a second. Each moves the simulator's clock by a second, so a first retry comes within two."""

    def __init__(self, *, seed=0):
        self.account = Account(seed=seed, now=int(time.time()))
        self.webhook = self.account.add_webhook(WEBHOOK, self._deliver, secret=SECRET)
        self._source = traffic.Traffic(self.account)
        self._http = HttpDelivery(PATIENCE)
        self._stop = threading.Event()
        self._pool = ThreadPoolExecutor(_SENDERS)
        self._senders = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._stop.set()
        self._pool.shutdown()
        self._http.close()

    def start(self, *urls):
        """Attempts go to each in turn, as from a load balancer that checks nobody's health."""
        self._urls = itertools.cycle(urls)
        self._senders = [self._pool.submit(self._send) for _ in range(_SENDERS)]

    def finish(self):
        """Ends every document's life, and lets every retry that is owed come."""
        self._stop.set()
        for sender in self._senders:
            sender.result()
        self._source.finish()
        self.account.advance(2 * DAY)

    @property
    def statuses(self):
        """Of every attempt so far. 0 is no answer."""
        return [attempt.status for attempt in self.webhook.attempts]

    def _send(self):
        while not self._stop.wait(_PAUSE):
            self._source.next_event()
            self.account.advance(1)

    def _deliver(self, path, headers, body):
        return self._http(next(self._urls) + path, headers, body)
