"""Plain requests, such as the heartbeat and the probe. Errors never repeat the URL, which may be a credential."""

import ssl
from datetime import UTC, datetime
from typing import Any, NamedTuple

import httpx

from app.core.clients import outbound


class Reply(NamedTuple):
    status: int
    # At most the first 1,024 bytes.
    body: bytes
    certificate_ends_at: datetime | None
    # Redirects led to another host or path, rather than only from HTTP to HTTPS.
    was_diverted: bool


def get(url: str, *, follow_redirects: bool = False) -> Reply:
    return _request("GET", url, follow_redirects=follow_redirects)


def post(url: str, *, headers: dict[str, str], json: object) -> Reply:
    return _request("POST", url, headers=headers, json=json)


def _request(method: str, url: str, **options: Any) -> Reply:
    with outbound.calling(), outbound.client() as client, client.stream(method, url, **options) as response:
        ends_at = _certificate_end(response)
        places = {(one.host, one.path.rstrip("/")) for one in (httpx.URL(url), response.url)}
        return Reply(response.status_code, next(response.iter_raw(1024), b""), ends_at, len(places) > 1)


def _certificate_end(response: httpx.Response) -> datetime | None:
    tls = response.extensions["network_stream"].get_extra_info("ssl_object")
    return datetime.fromtimestamp(ssl.cert_time_to_seconds(tls.getpeercert()["notAfter"]), UTC) if tls else None
