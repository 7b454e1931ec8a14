"""Validates URLs given in settings and forms."""

from contextlib import suppress
from urllib.parse import SplitResult, urlsplit

import httpx

MAX_URL = 2000


def parse_url(url: str) -> SplitResult | None:
    """None unless it is an http or https URL that the HTTP client can use."""
    with suppress(ValueError, httpx.InvalidURL):
        parts = urlsplit(url)
        is_plain = len(url) <= MAX_URL and url.isprintable() and " " not in url
        if is_plain and parts.scheme in ("http", "https") and parts.port != 0 and httpx.URL(url).host:
            return parts
    return None


def origin_of(parts: SplitResult) -> tuple[str, str, int]:
    return parts.scheme, parts.hostname or "", parts.port or (443 if parts.scheme == "https" else 80)
