"""Plain requests, such as the heartbeat and the probe. Errors never repeat the URL, which may be a credential."""

import ssl
from datetime import UTC, datetime
from typing import Any, NamedTuple

import httpx

from app.core.clients import outbound
from app.errors import SendError


class Reply(NamedTuple):
    status: int
    # At most the first 1,024 bytes.
    body: bytes
    certificate_ends_at: datetime | None


def get(url: str, *, follow_redirects: bool = False) -> Reply:
    """Follows a redirect only to the same host and path, as from HTTP to HTTPS."""
    return _request("GET", url, follow_redirects=follow_redirects)


def post(url: str, *, headers: dict[str, str], json: object) -> Reply:
    return _request("POST", url, headers=headers, json=json)


def _request(method: str, url: str, **options: Any) -> Reply:
    def refuse_another_page(request: httpx.Request) -> None:
        if len({(one.host, one.path.rstrip("/")) for one in (httpx.URL(url), request.url)}) > 1:
            raise SendError("It redirects to another page, such as a login. Use the check's own URL.")

    with outbound.calling(), outbound.client() as client:
        client.event_hooks["request"].append(refuse_another_page)
        with client.stream(method, url, **options) as response:
            ends_at = _certificate_end(response)
            return Reply(response.status_code, next(response.iter_raw(1024), b""), ends_at)


def _certificate_end(response: httpx.Response) -> datetime | None:
    tls = response.extensions["network_stream"].get_extra_info("ssl_object")
    return datetime.fromtimestamp(ssl.cert_time_to_seconds(tls.getpeercert()["notAfter"]), UTC) if tls else None
