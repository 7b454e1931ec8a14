"""A small client for BoldSign's documents API."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from functools import cached_property

import httpx

from app.boldsign.json_values import Json
from app.boldsign.payload import parse_json
from app.core.clients import outbound
from app.core.clients.failures import CallError, UnusableProxyError, bad_status
from app.core.clients.retry_after import seconds_to_wait
from app.core.concurrency import time_limit
from app.errors import SignwatchError
from app.reconciliation.rules.api_replies import ListPage, read_list_page
from app.reconciliation.rules.list_cursor import PAGE_SIZE, ListCursor, page_error
from app.reconciliation.rules.rate_limits import RateLimit, read_rate_limit

REGIONS = {
    "us": "https://api.boldsign.com",
    "eu": "https://api-eu.boldsign.com",
    "ca": "https://api-ca.boldsign.com",
    "au": "https://api-au.boldsign.com",
}
_MAX_REPLY = 32 * 1024 * 1024

# BoldSign's own error text is never shown, because it could contain anything, even the API key.
_MESSAGES = {
    401: (
        "BoldSign refused the API key. It may be mistyped, expired, or from another region: "
        "“Test connection” in the settings tells which."
    ),
    402: "BoldSign says that the subscription has lapsed. Renew it in BoldSign.",
    403: "This API key may not list these documents. The whole account's list needs a team or account admin's key.",
    404: "There is no documents API at this address. Check BOLDSIGN_API_URL, which goes without /v1.",
    429: "BoldSign's hourly rate limit, which your own applications share, is used up.",
}
_NO_FILE = "BoldSign gave this key no such file. The document may be deleted, or another user's."


class ApiError(SignwatchError):
    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status

    @property
    def is_refusal(self) -> bool:
        """For a list: the key, its scope or its address is wrong, and trying again will not help."""
        return self.status in (401, 402, 403, 404)


@dataclass
class ApiClient(AbstractContextManager["ApiClient"]):
    base_url: str
    key: str = field(repr=False)
    on_reply: Callable[[RateLimit], None] = lambda rate_limit: None

    def __exit__(self, *_: object) -> None:
        if "_http" in vars(self):
            self._http.close()

    @cached_property
    def _http(self) -> httpx.Client:
        return outbound.client(headers={"X-API-KEY": self.key}, timeout=outbound.LONG_TIMEOUT)

    def page_of(self, list_name: str, position: ListCursor) -> ListPage:
        """`list_name` is `list`, `teamlist`, or `behalfList:<page type>`."""
        path, _, page_type = list_name.partition(":")
        query = {
            "Page": position.page,
            "PageSize": PAGE_SIZE,
            "NextCursor": position.cursor,
            "PageType": page_type or None,
        }
        reply = self._get(path, {name: str(value) for name, value in query.items() if value is not None})
        if "result" not in reply and "pageDetails" not in reply:
            raise ApiError("BoldSign's reply was not a list of documents. signwatch will try again.")
        listing = read_list_page(reply, PAGE_SIZE)
        if problem := page_error(position, listing):
            raise ApiError(f"{problem} signwatch will try again.")
        return listing

    def properties(self, document_id: str) -> Json | None:
        """A document's properties, or None if the key cannot read that document. None does not imply a bad key."""
        try:
            reply = self._get("properties", {"documentId": document_id})
        except ApiError as error:
            if error.status in (400, 401, 403, 404):
                return None
            raise
        return reply if reply.get("documentId") else None

    @contextmanager
    def download(self, path: str, document_id: str, on_behalf_of: str) -> Iterator[Iterator[bytes]]:
        query = {"documentId": document_id, **({"onBehalfOf": on_behalf_of} if on_behalf_of else {})}
        with self._open(path, query, dict.fromkeys((400, 401, 403, 404), _NO_FILE)) as response:
            yield response.iter_bytes(64 * 1024)

    def _get(self, path: str, query: dict[str, str]) -> Json:
        body = bytearray()
        with time_limit(outbound.LONG_TIMEOUT), self._open(path, query, {}) as response:
            for chunk in response.iter_bytes():
                body += chunk
                if len(body) > _MAX_REPLY:
                    raise ApiError("BoldSign's reply was over 32 MiB, so it was not read.", 200)
        if not isinstance(reply := parse_json(bytes(body)), dict):
            raise ApiError("BoldSign's reply was not JSON. A proxy may be in the way.", 200)
        return reply

    @contextmanager
    def _open(self, path: str, query: dict[str, str], messages: dict[int, str]) -> Iterator[httpx.Response]:
        try:
            with (
                outbound.explaining(outbound.LONG_TIMEOUT),
                self._http.stream("GET", f"{self.base_url}/v1/document/{path}", params=query) as response,
            ):
                status, rate_limit = response.status_code, read_rate_limit(response.headers)
                if status == 429:
                    wait = seconds_to_wait(response.headers.get("Retry-After", ""), default=0)
                    rate_limit = rate_limit._replace(is_exceeded=True, retry_after=wait)
                # The limit in a reply that refuses the key is not that of the key's account.
                if status != 401:
                    self.on_reply(rate_limit)
                if status != 200:
                    fallback = f"BoldSign's API failed. {bad_status(status)}"
                    raise ApiError((_MESSAGES | messages).get(status, fallback), status)
                yield response
        except UnusableProxyError as error:
            raise ApiError(f"BoldSign's API was not called. {error}") from None
        except CallError as error:
            host = httpx.URL(self.base_url).netloc.decode()
            raise ApiError(f"BoldSign's API could not be reached at {host}. {error}") from None
