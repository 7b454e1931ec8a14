"""Parses client IP addresses as proxies write them, and lists BoldSign's own."""

from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address, ip_address

# One for each region: US, Europe, Canada, Australia.
BOLDSIGN_ADDRESSES = ("35.243.182.124", "34.141.138.53", "34.130.12.142", "34.40.190.114")


@lru_cache(maxsize=256)
def plain_address(text: str) -> str | None:
    """The IP address alone. Proxies also write `203.0.113.5:4711`, `[2001:db8::1]:443` and `unknown`."""
    host = text.strip()
    if host.startswith("["):
        host = host[1:].partition("]")[0]
    elif host.count(":") == 1:
        host = host.partition(":")[0]
    address = parsed_address(host)
    return str(address) if address else None


def parsed_address(host: str | int) -> IPv4Address | IPv6Address | None:
    """The address without its zone id, and unwrapped if IPv4-mapped. None if `host` is not an address."""
    try:
        address = ip_address(host.partition("%")[0] if isinstance(host, str) else host)
    except ValueError:
        return None
    return address.ipv4_mapped or address if isinstance(address, IPv6Address) else address
