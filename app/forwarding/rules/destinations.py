"""Where events may be forwarded, with which headers, and when a failed attempt is tried again."""

import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from datetime import timedelta
from ipaddress import IPv4Address, IPv6Address
from urllib.parse import SplitResult

from app.boldsign.addresses import parsed_address
from app.errors import InputError

FIRST_RETRY = timedelta(seconds=10)
LONGEST_RETRY = timedelta(hours=1)
# A destination counts as down when this many events in a row fail at their first attempt.
DOWN_AFTER = 5
LONGEST_PROBE_GAP = timedelta(minutes=1)

# How many characters of a destination's reply are stored.
REPLY_KEPT = 500

_OUR_HEADERS = {
    "host",
    "content-length",
    "content-type",
    "transfer-encoding",
    "connection",
    "x-boldsign-signature",
    "x-boldsign-event",
}
_HEADER = re.compile(r"([A-Za-z0-9!#$%&'*+.^_`|~-]+)\s*:\s*([ -~]+)")
# The cloud metadata service's IPv6 address, which is not link-local.
_METADATA_V6 = IPv6Address("fd00:ec2::254")


def check_target(parts: SplitResult, *, own_origins: Collection[tuple[str, int]], own_tokens: Collection[str]) -> None:
    """Refuses link-local hosts and signwatch's own receiver. In `own_origins`, loopback is spelled `localhost`."""
    host, port = parts.hostname or "", parts.port or (443 if parts.scheme == "https" else 80)
    check_addresses([host])
    address = _address(host)
    host = "localhost" if address and (address.is_loopback or address.is_unspecified) else host.rstrip(".")
    if "/webhooks/" in parts.path and ((host, port) in own_origins or any(token in parts.path for token in own_tokens)):
        raise InputError("That is signwatch's own receiver. Give the address of your own service.")


def check_addresses(hosts: Iterable[str]) -> None:
    if any(address and (address.is_link_local or address == _METADATA_V6) for address in map(_address, hosts)):
        raise InputError("Link-local addresses are refused, because cloud hosts keep their credentials there.")


def _address(host: str) -> IPv4Address | IPv6Address | None:
    with suppress(ValueError):
        # Resolvers also accept an IP address written as a single decimal or hex number.
        return parsed_address(int(host, 0) if re.fullmatch(r"\d+|0x[0-9a-f]+", host) else host)
    return None


def read_headers(lines: Iterable[str]) -> dict[str, str]:
    headers = {}
    for number, line in enumerate(map(str.strip, lines), 1):
        if not line:
            continue
        if not (found := _HEADER.fullmatch(line)):
            raise InputError(f"Header {number} should look like “Name: value”, in plain characters.")
        if found[1].lower() in _OUR_HEADERS:
            raise InputError(f"signwatch sets {found[1]} itself.")
        headers[found[1]] = found[2]
    return headers


def retry_delay(attempts: int, *, jitter: float, asked: timedelta) -> timedelta:
    """The delay after `attempts` failures. `jitter` is from 0 to 1; `asked` is the reply's Retry-After."""
    delay: timedelta = FIRST_RETRY * 2 ** min(attempts - 1, 12) * (1 + jitter / 4)
    return max(min(delay, LONGEST_RETRY * (1 - jitter / 10)), asked)


def probe_interval(failures: int) -> timedelta:
    """How long a destination that is down is left alone before one event is tried on it."""
    return min(timedelta(seconds=2 << min(failures - DOWN_AFTER, 6)), LONGEST_PROBE_GAP)


def is_accepted(status: int | None) -> bool:
    return status is not None and 200 <= status < 300
