"""Steady signed traffic that remembers what was answered."""

import itertools
import threading
import time

import httpx

from tests.support.bodies import event, signed_headers


class Traffic:
    def __init__(self, url, connections=8):
        self.acknowledged = []
        self._url = f"{url}/webhooks/boldsign"
        self._numbers = itertools.count()
        self._stop = threading.Event()
        self._threads = [threading.Thread(target=self._send) for _ in range(connections)]

    def __enter__(self):
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_):
        self._stop.set()
        for thread in self._threads:
            thread.join()

    def _send(self):
        with httpx.Client(trust_env=False, timeout=10) as client:
            while not self._stop.is_set():
                number = next(self._numbers)
                body = event(event_id=f"e{number}", documentId=f"d{number // 4}")
                try:
                    if client.post(self._url, content=body, headers=signed_headers(body)).status_code == 200:
                        self.acknowledged.append(number)
                except httpx.TransportError:
                    time.sleep(0.05)
