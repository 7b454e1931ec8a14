"""Whole outages, against the simulator on a fast clock."""

from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import pytest

from app.operations import onboarding
from app.receiving.rules.rejections import SECRET_HEADER
from app.simulator.clock import DAY, HOUR, MINUTE
from app.simulator.script import Fate, Script
from app.simulator.switches import CONTRARY, LIKELY
from app.simulator.webhook import Faults
from tests.support.bodies import event
from tests.support.marks import on

either_way = pytest.mark.parametrize("switches", [LIKELY, CONTRARY], ids=["likely", "contrary"])
one_way_on_each_database = pytest.mark.parametrize(
    ("database", "switches"),
    [("sqlite", LIKELY), ("postgresql", CONTRARY)],
    ids=["sqlite-likely", "postgresql-contrary"],
)


def seconds(text):
    return datetime.fromisoformat(text).timestamp()


def send_document(watched):
    watched.boldsign.advance(1)
    document = watched.account.start_document(Script(fate=Fate.MANUAL))
    watched.wait(10)
    return document


def first_failure(webhook):
    return next(attempt.time for attempt in webhook.attempts if not attempt.succeeded)


@one_way_on_each_database
def test_a_secret_rolled_with_no_overlap_warns_in_minutes_and_counts_down_to_the_disable(watch, switches):
    watched = watch(switches=switches, users=1)
    webhook = watched.boldsign.connect(watched.site)
    send_document(watched)
    webhook.roll_secret()
    send_document(watched)
    watched.account.keep_starting(per_day=0.5)
    watched.wait(21 * MINUTE, step=MINUTE)
    watched.wait(9 * DAY, step=6 * HOUR)

    began, messages = first_failure(webhook), watched.listener.messages
    assert watched.listener.levels == ["Warning"] + ["Critical"] * 12
    assert 5 * MINUTE <= messages[0]["at"].timestamp() - began <= 6 * MINUTE
    assert 20 * MINUTE <= messages[1]["at"].timestamp() - began <= 21 * MINUTE
    assert "rolled with no overlap" in messages[0]["message"]
    assert "Re-enable" in messages[-1]["message"]
    [incident] = watched.site.items("incidents")
    assert began + 8 * DAY <= int(seconds(incident["disable_at"])) <= webhook.disabled_at

    watched.site.admin.act("/settings/webhooks/1/secrets", secret=webhook.secret)
    assert webhook.resend(webhook.attempts[-1].event).succeeded
    watched.wait(MINUTE)
    assert "probably disabled this webhook" in watched.site.admin.text("/alerts")
    webhook.enable()
    send_document(watched)
    assert watched.incidents() == [("delivery_failing", "resolved")]


def test_a_secret_rolled_with_overlap_warns_once_before_anything_fails(watched):
    webhook = watched.boldsign.connect(watched.site)
    send_document(watched)
    webhook.roll_secret(overlap=DAY)
    for _ in range(3):
        send_document(watched)
        watched.wait(4 * HOUR)
    assert [message["title"] for message in watched.listener.messages] == [
        "Warning: The secret was rolled: webhook “default”"
    ]
    watched.site.admin.act("/settings/webhooks/1/secrets", secret=webhook.secret)
    watched.wait(MINUTE)
    assert watched.incidents() == [("secret_rolled", "open")]
    send_document(watched)
    assert watched.listener.levels == ["Warning", "Resolved"]
    assert all(attempt.succeeded for attempt in webhook.attempts)


@one_way_on_each_database
def test_the_right_secret_on_day_two_recovers_everything_and_the_next_delivery_resolves(watch, switches):
    watched = watch(switches=switches)
    site, webhook = watched.site, watched.boldsign.connect(watched.site)
    send_document(watched)
    webhook.roll_secret()
    for _ in range(4):
        send_document(watched)
        watched.wait(9 * HOUR)
    held, told = len(site.items("rejections")), len(watched.listener.messages)

    trial = site.admin.act("/settings/webhooks/1/secrets", secret=webhook.secret, **{"try": "1"})
    assert f"verifies {held} of {held} held" in trial
    assert len(site.items("events")) == 1
    assert f"Recovered {held} held" in site.admin.act("/settings/webhooks/1/secrets", secret=f" {webhook.secret}\n")
    assert {one["id"] for one in site.items("events")} == {attempt.event_id for attempt in webhook.attempts}
    assert webhook.verify().succeeded
    watched.wait(MINUTE)
    assert "Fixed, waiting for BoldSign's next delivery" in site.admin.text("/alerts")
    assert watched.incidents() == [("delivery_failing", "open")]

    send_document(watched)
    watched.wait(2 * DAY, step=6 * HOUR)
    assert watched.listener.levels[told:] == ["Resolved"]


def test_when_nothing_arrives_reconciliation_raises_the_alarm(watch):
    watched = watch(reconciling=True, users=1)
    webhook = watched.boldsign.connect(watched.site)
    send_document(watched)
    watched.wait(HOUR, jobs=["reconciliation"])
    webhook.faults = Faults(unreachable=True)
    send_document(watched)
    send_document(watched)
    watched.wait(HOUR, step=5 * MINUTE, jobs=["reconciliation"])

    [incident] = watched.site.items("incidents")
    assert (incident["kind"], incident["cause"]) == ("delivery_failing", "never_arrived")
    assert 0 <= first_failure(webhook) - seconds(incident["first_failure_at"]) <= 15
    assert watched.listener.messages[0]["at"].timestamp() - first_failure(webhook) <= 45 * MINUTE
    assert "2 affected events" in watched.site.admin.text("/alerts")
    webhook.faults = Faults()
    send_document(watched)
    watched.wait(HOUR, jobs=["reconciliation"])
    assert watched.incidents() == [("delivery_failing", "resolved")]


@pytest.mark.parametrize(("database", "weeks"), [("sqlite", 0), ("postgresql", 3)])
def test_with_no_api_key_unusual_quiet_comes_days_before_the_disable(watched, weeks):
    webhook = watched.boldsign.connect(watched.site)
    for day in range(7 * weeks):
        if day % 7 < 5:
            send_document(watched)
        watched.wait(DAY)
    send_document(watched)
    webhook.faults = Faults(unreachable=True)
    send_document(watched)
    watched.wait(3 * DAY, step=DAY)
    watched.wait(4 * DAY, step=6 * HOUR)
    watched.wait(2 * DAY, step=DAY)

    [warning] = watched.listener.messages
    assert "Unusually quiet" in warning["title"]
    assert webhook.disabled_at - warning["at"].timestamp() >= 2 * DAY
    watched.succeed()
    assert watched.incidents() == [("unusually_quiet", "resolved")]


@either_way
@pytest.mark.parametrize(("database", "rolled"), [("sqlite", 0), ("postgresql", 1)])
def test_one_webhooks_successes_do_not_hide_anothers_failures_at_the_same_url(watch, switches, rolled):
    watched = watch(switches=switches)
    site = watched.site
    site.admin.act("/settings/webhooks/1/secrets", secret="second")
    headers = {SECRET_HEADER: site.call(onboarding.checklist, 1).header_value}
    pair = [
        watched.boldsign.connect(site, headers=headers),
        watched.boldsign.connect(site, secret="second", headers=headers),
    ]
    send_document(watched)
    pair[rolled].roll_secret()
    for _ in range(8):
        send_document(watched)
        watched.wait(3 * MINUTE)

    assert all(attempt.succeeded for attempt in pair[1 - rolled].attempts)
    assert watched.listener.levels == ["Warning", "Critical"]
    assert "second BoldSign webhook" in watched.listener.messages[-1]["message"]
    assert int(seconds(site.items("incidents")[0]["first_failure_at"])) == first_failure(pair[rolled])
    site.admin.act("/settings/webhooks/1/secrets", secret=pair[rolled].secret)
    watched.look()
    send_document(watched)
    assert watched.incidents() == [("delivery_failing", "resolved")]


def test_a_quiet_weekend_junk_a_stray_curl_and_failing_test_traffic_send_nothing(watched):
    site = watched.site
    watched.succeed()
    for _ in range(3):
        assert site.post(b"<?php", None) == 401
        assert site.post(b"{}", None, path="/webhooks/stripe") == 404
    assert site.post(event(documentId="made-up"), "guess") == 401
    watched.fail(environment="Test", documentId="sandbox")
    watched.wait(3 * DAY, step=6 * HOUR)
    assert watched.listener.messages == []
    assert [(one["environment"], one["severity"]) for one in site.items("incidents")] == [("Test", "critical")]
    assert site.items("webhooks")[0]["state"] == "quiet"


def test_successes_in_test_never_hide_a_failure_in_live(watched):
    body = event()
    for _ in range(2):
        watched.site.post(body, "the live secret")
        watched.wait(MINUTE)
    for _ in range(5):
        watched.succeed(environment="Test", documentId="sandbox")
        watched.wait(MINUTE)
    [message] = watched.listener.messages
    assert "sandbox webhook's secret" in message["message"]


@on("sqlite")
def test_a_thousand_bad_signatures_through_a_night_are_one_incident(watched):
    watched.succeed()
    for _ in range(10):
        watched.boldsign.advance(1)
        with ThreadPoolExecutor(25) as pool:
            assert set(pool.map(lambda _: watched.site.post(event(), "rolled"), range(100))) == {401}
        watched.wait(HOUR)
    assert "Recovered 1,000 held" in watched.site.admin.act("/settings/webhooks/1/secrets", secret="rolled")
    watched.succeed()
    assert watched.listener.levels == ["Critical"] * 3 + ["Resolved"]
    assert watched.incidents() == [("delivery_failing", "resolved")]
