from datetime import timedelta

import pytest

from tests.support.marks import on
from tests.support.server import run_command
from tests.support.site import PASSWORD

USUAL, NEW = "192.0.2.1", "192.0.2.2"


@pytest.fixture
def attempt(site):
    site.visitor("admin")

    def attempt(address, password=PASSWORD):
        browser = site.visitor()
        browser.client.environ_base["REMOTE_ADDR"] = address
        return browser.log_in("admin@example.com", password).status_code

    return attempt


@on("sqlite")
def test_an_ipv6_network_counts_as_one_address(attempt):
    assert [attempt(f"2001:db8::{host:x}", "wrong") for host in range(100)] == [401] * 5 + [429] * 95
    assert [attempt(NEW), attempt("2001:db8:0:1::1")] == [303, 303]


def test_guesses_from_many_networks_leave_the_usual_one_open(attempt, monkeypatch, clock):
    monkeypatch.setattr("app.users.throttle.MAX_AT_ACCOUNT", 3)
    assert attempt(NEW) == 303
    clock.shift(timedelta(days=91))
    assert attempt(USUAL) == 303
    assert [attempt(f"2001:db8:{network}::1", "wrong") for network in range(4)] == [401] * 3 + [429]
    assert [attempt(NEW), attempt(USUAL)] == [429, 303]
    assert [attempt(USUAL, "wrong") for _ in range(6)] == [401] * 5 + [429]


@on("sqlite")
def test_a_reset_ends_the_wait(attempt, environment):
    assert [attempt(USUAL, "wrong") for _ in range(6)][-1] == 429
    run_command(environment, "user", "reset-password", "admin@example.com", "--password-stdin", stdin="a new one!")
    assert attempt(USUAL, "a new one!") == 303
