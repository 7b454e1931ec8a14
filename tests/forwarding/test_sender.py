import threading
from contextlib import ExitStack
from datetime import timedelta

import pytest

from app.forwarding import sender
from app.receiving import webhooks
from app.simulator.bulk import event_bodies
from benchmarks.load import as_request, send_all
from tests.support.bodies import SECRET, event
from tests.support.marks import on
from tests.support.receiver import Receiver
from tests.support.server import run_command
from tests.support.site import now
from tests.support.waiting import PATIENCE, eventually, reaches


@pytest.fixture
def receivers():
    with ExitStack() as stack:
        yield lambda *secret: stack.enter_context(Receiver(*secret))


def add(site, receiver, name="app", **options):
    wanted = {"name": name, "url": receiver.url, "timeout_seconds": 60, **options}
    reply = site.client.post("/api/v1/destinations", json=wanted, headers=site.bearer())
    assert reply.status_code == 201, reply.text


def forward(site):
    for thread in site.call(sender.tick):
        thread.join()


def standing(site):
    return [(one["state"], one["backlog"], one["failed"]) for one in site.items("destinations")]


def test_each_matching_event_goes_once_byte_for_byte_whichever_webhook_matches(site, receivers):
    other = site.call(webhooks.add, "other")
    site.call(webhooks.add_secret, other.id, "other secret")
    site.deliver(event(event_id="before"))
    everything, picky = receivers().start(), receivers("its own").start()
    add(site, everything)
    add(
        site,
        picky,
        "picky",
        webhooks=["Other"],
        types=["signed"],
        environments=["live", "test"],
        secret="its own",
        headers={"X-Key": "private"},
    )
    sent, signed, trial = event() + b"\r\n", event("Signed"), event("Signed", environment="Test")
    site.deliver(sent, signed, sent)
    forward(site)
    site.deliver(sent, signed, signed, trial, secret="other secret", path=other.path)
    forward(site)
    assert (everything.accepted, picky.accepted) == ([sent, signed], [signed, trial])
    assert [(headers["X-BoldSign-Event"], headers["X-Key"]) for headers, _ in picky.requests] == [
        ("Signed", "private")
    ] * 2
    assert not [word for word in ("private", "its own", "/hook") if word in str(site.sql("SELECT * FROM destinations"))]


def test_a_recovered_event_is_forwarded_under_the_secret_that_verified_it(site, receivers):
    receiver, body = receivers("new").start(), event()
    add(site, receiver)
    assert site.post(body, "new") == 401
    forward(site)
    assert receiver.requests == []
    site.admin.act("/settings/webhooks/1/secrets", secret="new")
    forward(site)
    assert receiver.accepted == [body]


def test_an_event_that_always_fails_holds_up_no_other_ends_as_failed_and_can_be_replayed(site, receivers, clock):
    receiver, bodies = receivers().start(), [event(event_id=name) for name in ("refused", "b", "c")]
    receiver.answer = lambda body: (403 if body == bodies[0] else 200, {})
    add(site, receiver)
    site.deliver(*bodies)
    forward(site)
    assert receiver.accepted == bodies[1:]
    for seconds, requests in ((9, 3), (4, 4), (19, 4), (7, 5), (14 * 86400, 6), (86400, 6)):
        clock.shift(seconds)
        forward(site)
        assert len(receiver.requests) == requests
    assert standing(site) == [("failing", 0, 1)]
    assert site.admin.text("/forwarding/1").count("403 <b>hi") == 4
    assert "Failed 4 attempts" in site.admin.text("/events/refused")

    receiver.answer = lambda body: (200, {})
    assert "1 event would be sent to app" in site.admin.submit("/forwarding/1/replay/count").text
    site.admin.act("/forwarding/1/replay")
    forward(site)
    assert (receiver.accepted[-1], standing(site)) == (bodies[0], [("forwarding", 0, 0)])


def test_a_dead_destination_is_probed_gently_raises_an_incident_and_drains_in_order(site, receivers, clock):
    receiver, bodies = receivers(), [event() for _ in range(30)]
    add(site, receiver)
    site.deliver(*bodies)
    for _ in range(32):
        forward(site)
        clock.shift(30)
    assert 10 < site.sql("SELECT count(*) FROM forward_attempts")[0][0] < 22
    site.tick("incidents")
    assert [(one["kind"], one["state"]) for one in site.items("incidents")] == [("forwarding_failing", "open")]
    assert "“app” has accepted no event" in site.admin.text("/alerts")
    receiver.start()
    clock.shift(60)
    forward(site)
    assert receiver.accepted == bodies
    site.tick("incidents")
    assert [one["state"] for one in site.items("incidents")] == ["resolved"]


@on("sqlite")
def test_retry_after_is_obeyed_and_a_redirect_is_not_followed(site, receivers, clock):
    receiver, elsewhere = receivers().start(), receivers().start()
    answers = [(429, {"Retry-After": "600"}), (307, {"Location": elsewhere.url}), (200, {})]
    receiver.answer = lambda body: answers.pop(0)
    add(site, receiver)
    site.deliver(event(), event())
    for seconds, requests in ((0, 1), (590, 1), (11, 3)):
        clock.shift(seconds)
        forward(site)
        assert len(receiver.requests) == requests
    assert (elsewhere.requests, standing(site)) == ([], [("forwarding", 1, 0)])


@on("sqlite")
def test_a_slow_destination_holds_up_no_other(site, receivers):
    slow, quick, release = receivers().start(), receivers().start(), threading.Event()
    slow.answer = lambda body: (release.wait(PATIENCE) and 200, {})
    add(site, slow, "slow")
    add(site, quick, "quick", per_second=100)
    site.deliver(event())
    for_slow, for_quick = site.call(sender.tick)
    for_quick.join()
    assert (len(quick.accepted), slow.accepted) == (1, [])
    release.set()
    for_slow.join()
    assert standing(site) == [("forwarding", 0, 0)] * 2


@on("sqlite")
def test_a_destination_that_never_answers_times_out(site, listen):
    silent = listen()
    silent.awake.clear()
    add(site, silent, timeout_seconds=1)
    site.deliver(event())
    forward(site)
    assert "no answer within 1 second." in site.admin.text("/forwarding/1")


@on("sqlite")
def test_the_page_adds_tests_pauses_and_replays(site, receivers, clock):
    receiver, bodies = receivers().start(), [event(event_id=f"e{n}") for n in range(3)]
    site.deliver(bodies[0])
    clock.shift(timedelta(days=2))
    site.deliver(bodies[1])
    site.admin.act("/forwarding/new", name="app", url=receiver.url, environments="Live", headers="X-Key: a\r\n")
    site.admin.act("/forwarding/1/edit", name="app", url="", environments="Live")
    assert "app answered 200" in site.admin.act("/forwarding/1/test")
    assert [(headers["X-BoldSign-Event"], headers["X-Key"]) for headers, _ in receiver.requests] == [
        ("Verification", "a")
    ]
    site.admin.act("/forwarding/1/pause")
    site.deliver(bodies[2])
    forward(site)
    assert standing(site) == [("paused", 1, 0)]
    site.admin.act("/forwarding/1/resume")
    assert "Queued 2 events" in site.admin.act("/forwarding/1/replay", since=f"{now() - timedelta(days=1):%Y-%m-%d}")
    forward(site)
    site.admin.act("/forwarding/1/replay", event_id="e2")
    forward(site)
    assert receiver.accepted[1:] == [bodies[2], bodies[1], bodies[2]]
    site.admin.act("/forwarding/1/remove")
    assert standing(site) == []


def test_a_restart_during_an_attempt_leaves_it_on_record_and_the_event_is_sent_again(server, site, receivers):
    receiver, release = receivers().start(), threading.Event()
    receiver.answer = lambda body: (release.wait(PATIENCE) and 403, {})
    refused = run_command(server.settings, "destination", "add", "loop", f"{server.url}/webhooks/boldsign")
    assert "own receiver" in refused.stderr
    server.command("destination", "add", "app", receiver.url, "--timeout", 60)
    assert server.post(event()) == 200
    eventually(lambda: receiver.requests)
    server.kill()
    release.set()
    # Stands in for waiting the dead process's leases out.
    site.sql("DELETE FROM leases")
    server.start()
    eventually(lambda: site.sql("SELECT status FROM forward_attempts ORDER BY id") == [(None,), (403,)])


@on("sqlite")
def test_a_three_day_outage_and_two_kills_lose_none_of_10_000_events(server, site, receivers):
    receiver, bodies = receivers(SECRET), list(event_bodies(10_000))
    server.command("destination", "add", "app", receiver.url, "--timeout", 60)
    for start in (0, 3400, 6800):
        # Anything but a 200 fails this.
        send_all(server.port, list(map(as_request, bodies[start : start + 3400])))
        if start < 6800:
            server.kill()
            site.sql("DELETE FROM leases")
            server.start()
    # The server's clock cannot be moved, so all that it has stored is made three days older.
    three_days = 3 * 86400 * 10**6
    site.sql("UPDATE outbox SET created_at = created_at - :age", age=three_days)
    site.sql("UPDATE destinations SET failing_since = failing_since - :age, not_before = NULL", age=three_days)
    tried = site.sql("SELECT count(*) FROM forward_attempts")
    eventually(lambda: site.sql("SELECT count(*) FROM forward_attempts") > tried)
    receiver.start()
    site.sql("UPDATE destinations SET not_before = NULL")
    reaches(len(bodies), lambda: len(receiver.accepted))
    assert sorted(receiver.accepted) == sorted(bodies)
