"""The one way to call another service: time limits, trusted authorities, proxies and redirects.

Our own calls use httpx:

    with outbound.calling(), outbound.client() as http:
        http.get(url)

Apprise and Authlib use requests, which `set_up_requests()` brings into line. For Authlib:

    client = OAuth(app).register(..., client_kwargs={"scope": "openid email", **outbound.authlib_options()})
    with outbound.calling():
        client.authorize_access_token()

`calling()` raises `CallError`, whose text can be shown and logged. Authlib's own errors pass through it.
"""

import logging
import os
import ssl
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from typing import Any

import certifi
import httpx

from app.core.clients.failures import explain
from app.core.clients.proxies import ProxyTransport, proxy_for
from app.core.concurrency import time_limit

# In seconds. The first is BoldSign's own limit for a webhook; the second is for long lists and for mail servers.
TIMEOUT = 10
LONG_TIMEOUT = 20
_USER_AGENT = "signwatch"

# With no *_PROXY variable at all, Python asks macOS for its proxies, which can crash a forked worker.
os.environ.setdefault("PLACEHOLDER_PROXY", "none")
# At INFO, httpx logs every URL that it fetches, and a URL may be a credential.
logging.getLogger("httpx").setLevel(logging.WARNING)


def client(
    *, timeout: float | None = None, headers: Mapping[str, str] | None = None, use_proxy: bool = True
) -> httpx.Client:
    """Follows no redirect unless a request asks to: a login page would seem to have taken the call."""
    http = httpx.Client(
        headers={"User-Agent": _USER_AGENT},
        timeout=timeout or TIMEOUT,
        transport=ProxyTransport(tls_context()) if use_proxy else httpx.HTTPTransport(verify=tls_context()),
    )
    http.headers.update(headers or {})
    return http


@contextmanager
def calling(seconds: float | None = None) -> Iterator[None]:
    """Limits the whole block's time, and turns a failure of the network into a `CallError`."""
    with explaining(seconds := seconds or TIMEOUT), time_limit(seconds):
        yield


@contextmanager
def explaining(seconds: float) -> Iterator[None]:
    """As `calling()` with no limit on the whole, for a reply that streams to a waiting user."""
    try:
        yield
    # The errors of requests are OSErrors.
    except (OSError, UnicodeError, httpx.HTTPError, httpx.InvalidURL) as error:
        raise explain(error, seconds) from None


def authlib_options() -> dict[str, Any]:
    set_up_requests()
    return {"default_timeout": TIMEOUT, "max_redirects": 0}


@cache
def set_up_requests() -> None:
    """Makes every session of requests use `tls_context()` and `proxy_for()`. Apprise and Authlib make their own."""
    # Imported on first use, which is after gevent has patched `ssl`.
    import requests.adapters

    class Adapter(requests.adapters.HTTPAdapter):
        def send(self, request: Any, *arguments: Any, **options: Any) -> Any:
            # After a redirect, requests adds the password of the proxy that it would have chosen.
            request.headers.pop("Proxy-Authorization", None)
            proxy = proxy_for(request.url)
            options["proxies"] = {"all": proxy} if proxy else {}
            return super().send(request, *arguments, **options)

        def build_connection_pool_key_attributes(self, request: Any, verify: Any, cert: Any = None) -> Any:
            host, pool = super().build_connection_pool_key_attributes(request, verify, cert)
            # urllib3 would write `verify=False` or a client's certificate into the shared context.
            return host, {"ssl_context": tls_context()} if verify and not cert else pool

        def cert_verify(self, conn: Any, url: str, verify: Any, cert: Any) -> None:
            if cert or not verify:
                super().cert_verify(conn, url, verify, cert)

    requests.sessions.HTTPAdapter = Adapter  # type: ignore[attr-defined]


def tls_context() -> ssl.SSLContext:
    """Trusts the system's authorities, which SSL_CERT_FILE and SSL_CERT_DIR can name, and Mozilla's."""
    return _tls_context(ssl.get_default_verify_paths())


@cache
def _tls_context(_: ssl.DefaultVerifyPaths) -> ssl.SSLContext:
    """Made once for each store, because reading one blocks the worker."""
    context = ssl.create_default_context()
    context.load_verify_locations(certifi.where())
    return context
