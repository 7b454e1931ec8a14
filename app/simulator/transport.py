"""The simulator's HTTP client and server, both restricted to loopback addresses."""

import ipaddress
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from wsgiref.types import WSGIApplication

import httpx
from werkzeug.serving import WSGIRequestHandler, make_server

# (url, headers, body) -> status code
Deliver = Callable[[str, dict[str, str], bytes], int]

NO_ANSWER = 0


def require_loopback(url: str) -> None:
    """Checks the URL without a DNS lookup: any name but localhost is refused, as it could resolve to anything."""
    try:
        parsed = httpx.URL(url)
        local = parsed.host == "localhost" or ipaddress.ip_address(parsed.host).is_loopback
    except (ValueError, httpx.InvalidURL):
        local = False
    if not local or parsed.scheme not in ("http", "https"):
        raise ValueError(f"The simulator delivers only to loopback addresses, not to {url!r}.")


class HttpDelivery:
    """A `Deliver` over real HTTP. Close it when done."""

    def __init__(self, timeout: float = 10) -> None:
        # A fresh connection for each attempt, so that one the receiver has closed cannot fail a delivery.
        self._client = httpx.Client(trust_env=False, timeout=timeout, headers={"Connection": "close"})

    def __call__(self, url: str, headers: dict[str, str], body: bytes) -> int:
        require_loopback(url)
        try:
            return self._client.post(url, headers=headers, content=body).status_code
        except httpx.RequestError:
            return NO_ANSWER

    def close(self) -> None:
        self._client.close()


class _QuietHandler(WSGIRequestHandler):
    def log_request(self, code: int | str = "-", size: int | str = "-") -> None:
        """Requests to the simulator would drown the product's own log."""


@contextmanager
def serve(app: WSGIApplication, *, port: int = 0) -> Iterator[str]:
    """Serve the app on 127.0.0.1 from a thread, and yield its base URL."""
    server = make_server("127.0.0.1", port, app, threaded=True, request_handler=_QuietHandler)
    thread = threading.Thread(target=server.serve_forever, args=(0.05,), name="simulator-http", daemon=True)
    thread.start()
    try:
        yield f"http://127.0.0.1:{server.server_port}"
    finally:
        server.shutdown()
        thread.join()
        server.server_close()
