"""Posts events to a destination, as BoldSign would."""

import socket
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import NamedTuple
from urllib.parse import urlsplit

import httpx

from app.boldsign.json_values import text
from app.boldsign.signature import Secret, digest_of
from app.core.clients import outbound
from app.core.clients.failures import CallError
from app.core.clients.retry_after import seconds_to_wait
from app.errors import InputError
from app.forwarding.rules.destinations import REPLY_KEPT, check_addresses, is_accepted


class SendResult(NamedTuple):
    # None when no answer came.
    status: int | None
    reply: str
    duration_ms: int = 0
    retry_after: float = 0
    # No connection was made, so the event itself cannot be at fault.
    unreachable: bool = False

    @property
    def accepted(self) -> bool:
        return is_accepted(self.status)


class Forwarder(NamedTuple):
    http: httpx.Client
    url: httpx.URL
    timeout: int
    block_reason: str

    def send(self, body: bytes, event_type: str, secret: Secret) -> SendResult:
        if self.block_reason:
            return SendResult(None, self.block_reason, unreachable=True)
        # A fresh time, because BoldSign's SDK refuses a signature over five minutes old.
        timestamp, began = str(int(time.time())), time.monotonic()
        headers = {
            "X-BoldSign-Event": event_type if event_type.isascii() and event_type.isprintable() else "Unreadable",
            "X-BoldSign-Signature": f"t={timestamp}, s0={digest_of(timestamp, body, secret).hex()}",
        }
        try:
            with (
                outbound.calling(self.timeout),
                self.http.stream("POST", self.url, content=body, headers=headers) as response,
            ):
                wait = seconds_to_wait(response.headers.get("Retry-After", ""), default=0) if response.is_error else 0
                result = SendResult(response.status_code, _start_of(response), retry_after=wait)
        except CallError as error:
            result = SendResult(None, str(error), unreachable=not error.was_connected)
        return result._replace(duration_ms=round(1000 * (time.monotonic() - began)))


@contextmanager
def forwarder(url: str, headers: Mapping[str, str], timeout: int) -> Iterator[Forwarder]:
    """Redirects are not followed, and no proxy from the environment is used."""
    ours = {"Content-Type": "application/json", "Accept-Encoding": "identity"}
    with outbound.client(headers=ours, timeout=timeout, use_proxy=False) as http:
        http.headers.update(headers)
        yield Forwarder(http, httpx.URL(url), timeout, _block_reason(url))


def _block_reason(url: str) -> str:
    """The error if the host resolves to a refused address, else "". DNS failures are left for the connect to report."""
    try:
        with suppress(OSError, UnicodeError):
            check_addresses(str(found[4][0]) for found in socket.getaddrinfo(urlsplit(url).hostname, None))
    except InputError as error:
        return str(error)
    return ""


def _start_of(response: httpx.Response) -> str:
    start = b""
    for chunk in response.iter_raw():
        start += chunk
        if len(start) > REPLY_KEPT:
            break
    return text(start.decode(errors="replace"), REPLY_KEPT)
