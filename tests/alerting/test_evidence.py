"""What strangers can and cannot raise, and which evidence names the cause."""

import gzip

import pytest

from app.operations import onboarding
from app.receiving import webhooks
from app.receiving.rules.rejections import SECRET_HEADER
from app.simulator.clock import DAY, HOUR, MINUTE
from app.simulator.script import Fate, Script
from tests.support.bodies import event, signed_headers
from tests.support.marks import on
from tests.support.site import text_of

JUNK = b'{"event":{"id":"1","eventType":"test"}}'


def retry(watched, body, *gaps, secret="a guess"):
    for gap in (0, *gaps):
        watched.boldsign.advance(gap)
        assert watched.site.post(body, secret) == 401
    watched.wait(5 * MINUTE)


def deliver_with_header(watched):
    watched.site.deliver(event(), headers={SECRET_HEADER: watched.site.call(onboarding.checklist, 1).header_value})
    watched.wait(1)


@pytest.mark.parametrize(
    ("body", "gaps", "evidence"),
    [(b"x", [MINUTE], "noise"), (JUNK, [1], "plausible"), (JUNK, [MINUTE] * 9, "plausible")],
    ids=["one byte", "twice in a row", "every minute"],
)
def test_junk_alerts_nobody(watched, body, gaps, evidence):
    retry(watched, body, *gaps)
    watched.wait(2 * DAY, step=12 * HOUR)
    assert (watched.listener.messages, watched.incidents()) == ([], [])
    assert [one["evidence"] for one in watched.site.items("rejections")] == [evidence]


def test_unconfirmed_retries_are_one_warning_until_they_have_gone_on_for_a_day(watched):
    deliver_with_header(watched)
    retry(watched, JUNK, MINUTE)
    watched.wait(23 * HOUR, step=HOUR)
    [warning] = watched.listener.messages
    assert warning["title"] == "Warning: Deliveries may be failing: webhook “default”"
    assert "Unconfirmed" in warning["message"]
    watched.boldsign.advance(54 * MINUTE)
    retry(watched, JUNK)
    assert watched.listener.levels == ["Warning", "Critical"]


def test_unconfirmed_retries_get_the_whole_countdown_where_nothing_could_confirm_them(watched):
    retry(watched, JUNK, MINUTE)
    watched.wait(15 * MINUTE)
    assert watched.listener.levels == ["Warning", "Critical"]


def test_dismissing_ends_the_incident_at_once_and_a_real_failure_is_then_told(watched):
    watched.succeed()
    retry(watched, JUNK, MINUTE)
    watched.site.admin.act("/rejections/1/dismiss")
    assert [(one["state"], one["outcome"]) for one in watched.site.items("incidents")] == [("resolved", "dismissed")]
    watched.boldsign.advance(1)
    watched.site.post(event("Viewed"), "rolled")
    watched.wait(6 * MINUTE)
    assert watched.listener.levels == ["Warning", "Dismissed", "Warning"]
    ending = watched.listener.messages[1]
    assert (ending["type"], "dismissed its evidence" in ending["message"]) == ("info", True)


def test_acknowledged_junk_does_not_hide_a_real_failure(watched):
    watched.succeed()
    retry(watched, JUNK, MINUTE)
    watched.site.admin.act("/alerts/1/acknowledge")
    watched.wait(5 * HOUR)
    told = len(watched.listener.messages)
    watched.site.post(event("Viewed"), "rolled")
    watched.wait(15)
    [news] = watched.listener.messages[told:]
    assert (news["title"], "Unconfirmed" in news["message"]) == (
        "Critical: Deliveries are failing: webhook “default”",
        False,
    )
    assert watched.incidents() == [("delivery_failing", "open")]


def test_old_junk_does_not_set_the_deadline_of_a_real_failure(watched):
    deliver_with_header(watched)
    retry(watched, JUNK, MINUTE)
    watched.wait(9 * DAY, step=3 * DAY)
    watched.site.post(event("Viewed"), "rolled")
    watched.wait(15)
    assert watched.listener.messages[-1]["title"] == "Warning: Deliveries are failing: webhook “default”"
    assert "Failing since Wed 11 Mar" in watched.listener.messages[-1]["message"]


def test_dismissing_the_junk_beside_a_real_failure_corrects_its_start(watched):
    watched.succeed()
    retry(watched, JUNK, MINUTE)
    watched.wait(3 * DAY)
    watched.site.post(event("Viewed"), "rolled")
    watched.wait(HOUR)
    watched.site.admin.act("/rejections/1/dismiss")
    watched.wait(15)
    assert watched.listener.levels[-1] == "Critical"
    assert "Failing since Thu 5 Mar" in watched.listener.messages[-1]["message"]


@pytest.mark.parametrize("gaps", [[], [MINUTE]])
def test_dismissing_junk_does_not_end_an_incident_that_never_rested_on_it(watched, gaps):
    body = watched.fail(at=watched.account.now)
    watched.wait(9 * DAY)
    watched.site.admin.act("/settings/webhooks/1/secrets", secret="rolled")
    watched.site.deliver(body, secret="rolled")
    watched.wait(MINUTE)
    retry(watched, JUNK, *gaps)
    watched.site.admin.act("/rejections/2/dismiss")
    assert [(one["state"], one["summary"][:17]) for one in watched.site.items("incidents")] == [
        ("open", "Probably disabled")
    ]


@on("sqlite")
def test_a_strangers_verify_request_to_the_unused_default_url_alerts_nobody(watch):
    watched = watch(settings={"BOLDSIGN_WEBHOOK_SECRET": ""})
    assert watched.site.post(b"x", None, headers={"X-BoldSign-Event": "Verification"}) == 200
    watched.wait(8 * DAY, step=DAY)
    assert watched.incidents() == []


def test_a_retired_webhook_that_boldsign_still_posts_to_is_an_incident(watched):
    site = watched.site
    site.admin.act("/settings/webhooks", name="old")
    site.admin.act("/settings/webhooks/2/secrets", secret="its own")
    site.admin.act("/settings/webhooks/2/retire")
    watched.wait(MINUTE)
    assert site.post(event(), "its own", path=site.call(webhooks.get, 2).path) == 404
    watched.wait(HOUR, step=10 * MINUTE)
    assert [(one["webhook"], one["cause"]) for one in site.items("incidents")] == [("old", "unknown_url")]
    assert watched.listener.levels == ["Warning", "Critical"]


def test_neither_closing_nor_a_resend_to_another_webhook_stops_the_clock_of_an_unknown_url(watched):
    body, site = event(), watched.site
    stray = {"secret": "unknown", "path": "/webhooks/boldsing", "address": "35.243.182.124"}
    site.deliver(body)
    site.post(body, **stray)
    watched.wait(HOUR)
    site.deliver(body)
    watched.wait(MINUTE)
    site.admin.act("/alerts/1/close", reason="Fixed, we think")
    watched.wait(3 * DAY)
    site.post(event(), **stray)
    watched.wait(15)
    again, closed = site.items("incidents")
    assert (again["state"], again["disable_at"]) == ("open", closed["disable_at"])


def test_junk_takes_over_neither_the_cause_nor_the_page_of_a_real_failure(watched):
    watched.fail()
    retry(watched, JUNK, MINUTE, secret=None)
    assert watched.site.items("incidents")[0]["cause"] == "wrong_secret"
    page = watched.site.admin.get("/alerts/1").text
    assert 'name="secret"' in page
    assert "1 affected event Lease Rejected: Viewed" in text_of(page, "main")[0]


def test_the_api_confirms_a_document_that_signwatch_has_never_seen_within_a_tenth_of_the_budget(watch):
    watched = watch(reconciling=True, settings={"SIGNWATCH_API_BUDGET": "40"})
    watched.look("reconciliation")
    watched.boldsign.connect(watched.site, secret="rolled")
    watched.account.start_document(Script(fate=Fate.MANUAL))
    calls = len(watched.boldsign.calls())
    watched.wait(5 * MINUTE + 15, step=15, jobs=["confirmation"])
    assert [one["confirmed"] for one in watched.site.items("incidents")] == [True]
    for number in range(8):
        retry(watched, event(documentId=f"made-up-{number}"), MINUTE)
        watched.look("confirmation")
    assert watched.boldsign.calls(calls) == ["properties"] * 4


def test_a_body_gzipped_after_signing_is_altered(watched):
    body = event(documentId="unknown")
    assert watched.site.post(gzip.compress(body), None, headers=signed_headers(body)) == 401
    watched.wait(6 * MINUTE)
    [rejection] = watched.site.items("rejections")
    assert (rejection["cause"], rejection["evidence"]) == ("body_altered", "confirmed")
    assert "compressed with gzip" in watched.listener.messages[0]["message"]


@on("sqlite")
def test_a_large_event_with_the_wrong_secret_is_held_and_recovered(site):
    assert site.post(event(documentDescription="x" * 2**21), "rolled") == 401
    assert "Recovered 1 held" in site.admin.act("/settings/webhooks/1/secrets", secret="rolled")


@pytest.mark.parametrize(("secret", "webhook"), [({}, "default"), ({"secret": "unknown"}, "unknown URL")])
def test_an_event_at_a_mistyped_path_is_resolved_when_it_verifies_at_the_right_one(watched, secret, webhook):
    body = event()
    assert watched.site.post(body, path="/webhooks/boldsing", address="35.243.182.124", **secret) == 404
    watched.wait(6 * MINUTE)
    assert [(one["webhook"], one["cause"]) for one in watched.site.items("incidents")] == [(webhook, "unknown_url")]
    watched.site.deliver(body)
    watched.wait(HOUR, step=20 * MINUTE)
    assert watched.listener.levels == ["Warning", "Resolved"]
