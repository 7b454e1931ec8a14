from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.errors import InputError
from app.forwarding.destinations import checked_url
from app.forwarding.rules.destinations import read_headers, retry_delay

OURS = {"own_origins": {("localhost", 8000), ("sign.example.com", 443)}, "own_tokens": ["abc123"]}


@pytest.mark.parametrize(
    "url",
    [
        "http://10.0.0.5/hook",
        "http://localhost:9000/webhooks/boldsign",
        "https://app.example.com/webhooks/boldsign",
        "HTTP://[::1]/x",
    ],
)
def test_private_and_public_addresses_are_allowed(url):
    assert checked_url(f" {url}\n", **OURS) == url


@pytest.mark.parametrize(
    ("reason", "urls"),
    [
        ("starts with http", ["file:///x", "ftp://example.com", "example.com/hook", "http://", ""]),
        (
            "Link-local",
            ["http://169.254.1.1", "http://[fe80::1%25eth0]/", "http://[::ffff:169.254.1.1]", "http://0xa9fe0101/"],
        ),
        (
            "own receiver",
            [
                "http://127.0.0.1:8000/webhooks/boldsign",
                "https://SIGN.example.com./webhooks/boldsign/",
                "http://x/webhooks/boldsign/abc123",
            ],
        ),
        ("cannot be read", ["http://example.com:port", "http://[1"]),
    ],
)
def test_other_addresses_are_refused_with_the_reason(reason, urls):
    for url in urls:
        with pytest.raises(InputError, match=reason):
            checked_url(url, **OURS)


def test_headers_are_read_as_typed_and_cannot_replace_ours():
    assert read_headers([" X-Key :  a: b \r", ""]) == {"X-Key": "a: b"}
    for line in ("X-Key", "X-Key: a\nHost: b", "x-boldsign-signature: mine"):
        with pytest.raises(InputError):
            read_headers([line])


@given(st.integers(1, 10_000), st.floats(0, 1))
def test_retries_wait_from_ten_seconds_to_an_hour_unless_asked_for_longer(attempts, jitter):
    assert timedelta(seconds=10) <= retry_delay(attempts, jitter=jitter, asked=timedelta(0)) <= timedelta(hours=1)
    assert retry_delay(attempts, jitter=jitter, asked=timedelta(hours=2)) == timedelta(hours=2)
