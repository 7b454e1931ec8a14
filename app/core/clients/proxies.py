"""Which proxy a call goes through. httpx and requests would each read the variables in a way of their own."""

import ssl
from typing import Any

import httpx

from app.core.clients.failures import BAD_PROXY, UnusableProxyError


def proxy_for(url: str) -> str | None:
    # Imported on first use, which is after gevent has patched `ssl`.
    from requests.utils import get_environ_proxies, select_proxy

    proxy = select_proxy(url, get_environ_proxies(url))
    if not proxy or proxy.lower().startswith("socks"):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


class ProxyTransport(httpx.BaseTransport):
    """Sends each request through `proxy_for()` its URL."""

    def __init__(self, tls: ssl.SSLContext) -> None:
        self._tls = tls
        self._by_proxy: dict[str | None, httpx.HTTPTransport] = {}

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        try:
            if (proxy := proxy_for(str(request.url))) not in self._by_proxy:
                self._by_proxy[proxy] = httpx.HTTPTransport(verify=self._tls, proxy=proxy)
        except (ValueError, httpx.InvalidURL):
            raise UnusableProxyError(BAD_PROXY) from None
        request.extensions["trace"] = _blame_proxy if proxy else None
        return self._by_proxy[proxy].handle_request(request)

    def close(self) -> None:
        for transport in self._by_proxy.values():
            transport.close()


def _blame_proxy(event: str, details: dict[str, Any]) -> None:
    """httpx raises the same error whether the proxy or the far end fails. Only its trace tells the step."""
    if event.startswith("connection.") and isinstance(error := details.get("exception"), Exception):
        raise httpx.ProxyError(event) from error
