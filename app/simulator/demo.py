"""A stand-in BoldSign for the demo: two weeks of history, then live traffic with faults on demand."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import NamedTuple, Self

from app.simulator.account import Account
from app.simulator.api.server import DocumentsApi
from app.simulator.clock import DAY, HOUR
from app.simulator.dice import Dice
from app.simulator.model import Document
from app.simulator.panel import create_panel
from app.simulator.script import Fate, Script
from app.simulator.signing import signature_header
from app.simulator.traffic import Traffic
from app.simulator.transport import HttpDelivery, require_loopback, serve
from app.simulator.webhook import Faults

logger = logging.getLogger(__name__)

_PAST = 14 * DAY
_RETRY_DELAYS = (5, 10, 20, 40, 60, 120)
_TICK = 0.25


class Delivery(NamedTuple):
    time: int
    headers: dict[str, str]
    body: bytes


class Demo:
    """A context manager that serves the simulated API and the control panel at `url`, and stops all on exit."""

    def __init__(
        self,
        webhook_url: str,
        secret: str,
        api_key: str,
        *,
        signwatch_url: str,
        on_roll: Callable[[], object] | None = None,
        port: int = 0,
        seed: int = 0,
        event_gap: tuple[float, float] = (2, 4),
    ) -> None:
        require_loopback(webhook_url)
        self.url = ""
        self.signwatch_url = signwatch_url
        self._began = int(time.time())
        self.account = Account(seed=seed, now=self._began - _PAST)
        self.api = DocumentsApi(self.account, key=api_key)
        self.webhook = self.account.add_webhook(webhook_url, self._keep_for_caller, secret=secret)
        self._on_roll = on_roll
        self._port = port
        self._event_gap = event_gap
        self._dice = Dice(seed)
        self._traffic = Traffic(self.account)
        self._kept: list[Delivery] = []
        self._cleanup = ExitStack()
        # The live thread and the panel take turns, so that a button's deliveries are over when it returns.
        self._turn = threading.RLock()
        self.account.add_old_documents(40, oldest=300 * DAY)
        self.account.start_documents(325, over=_PAST)

    def __enter__(self) -> Self:
        self.url = self._cleanup.enter_context(serve(create_panel(self), port=self._port))
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def past(self) -> Iterator[Delivery]:
        """Signed deliveries, oldest first, for the caller to post before `go_live`."""
        while self.account.now < self._began:
            self.account.advance_to(min(self.account.now + HOUR, self._began))
            kept, self._kept = self._kept, []
            yield from kept

    def go_live(self) -> None:
        """Whatever the caller did not take from `past` is left for reconciliation to find."""
        self.account.advance_to(self._began)
        self.webhook.deliver = http = HttpDelivery()
        self.webhook.retry_delays = _RETRY_DELAYS
        stop = threading.Event()
        thread = threading.Thread(target=self._run, args=(stop,), name="simulator-live", daemon=True)
        thread.start()
        for step in (http.close, thread.join, stop.set):
            self._cleanup.callback(step)

    def send_event(self) -> None:
        with self._turn:
            self._catch_up()
            self._traffic.next_event()
            self._catch_up()

    def roll_secret(self, *, overlap: bool) -> None:
        """Rolls the secret, then sends a reminder for a document that the receiver knows, to show the effect."""
        with self._turn:
            self.set_dropping(False)
            document = self._known_open_document()
            with self.account.lock:
                self.webhook.roll_secret(overlap=DAY if overlap else 0)
                self.account.act_on(document).remind()
            self._catch_up()
        if self._on_roll and not overlap:
            self._on_roll()

    def set_dropping(self, dropping: bool) -> None:
        self.webhook.faults = Faults(drop=1 if dropping else 0)

    def send_junk(self) -> None:
        """Sends the junk that any public URL gets. It bypasses the simulated account, so it is never retried."""
        invented = b'{"event":{"id":"junk","eventType":"Completed"}}'
        forged = signature_header(invented, self.account.now, "not-the-secret")
        for headers, body in (
            ({"Content-Type": "application/x-www-form-urlencoded"}, b"name=test&message=hello"),
            ({"Content-Type": "application/json"}, b'{"ping":true}'),
            ({"Content-Type": "application/json", "X-BoldSign-Signature": forged}, invented),
        ):
            self.webhook.deliver(self.webhook.url, headers, body)

    def _keep_for_caller(self, url: str, headers: dict[str, str], body: bytes) -> int:
        self._kept.append(Delivery(self.account.now, headers, body))
        return 200

    def _catch_up(self) -> None:
        with self._turn:
            self.account.advance_to(int(time.time()))

    def _known_open_document(self) -> Document:
        self._catch_up()
        for attempt in reversed(self.webhook.attempts):
            document = self.account.documents.get(attempt.event.document_id or "")
            if attempt.succeeded and document and document.is_open:
                return document
        document = self.account.start_document(Script(fate=Fate.MANUAL))
        self._catch_up()
        return document

    def _run(self, stop: threading.Event) -> None:
        due = time.monotonic()
        while not stop.wait(min(_TICK, self._event_gap[0])):
            try:
                self._catch_up()
                if time.monotonic() >= due:
                    due = time.monotonic() + self._dice.uniform(*self._event_gap)
                    self.send_event()
            except Exception:
                logger.exception("The simulator failed to produce an event, and will try the next.")
