"""Failures that leave no request to look at: events that never arrive, and silence."""

import pytest

from app.receiving import webhooks
from app.simulator.clock import DAY, HOUR, MINUTE
from app.simulator.script import Fate, Script
from app.simulator.webhook import Coverage, Faults
from tests.support.bodies import event
from tests.support.marks import on

JOBS = ["reconciliation"]


@pytest.fixture
def reconciled(watch):
    """A webhook that has delivered one whole document, with an API key."""
    watched = watch(reconciling=True, users=1)
    watched.webhook = watched.boldsign.connect(watched.site)
    finish(watched, send(watched))
    watched.wait(HOUR, jobs=JOBS)
    return watched


def send(watched, count=1):
    watched.boldsign.advance(10)
    documents = [watched.account.start_document(Script(fate=Fate.MANUAL)) for _ in range(count)]
    watched.wait(10)
    return documents[0]


def finish(watched, document):
    watched.account.act_on(document).sign()
    watched.wait(10)


def drop(watched, count):
    watched.webhook.faults = Faults(drop=1)
    send(watched, count)
    watched.webhook.faults = Faults()
    send(watched)


def test_one_documents_miss_stays_open_until_a_delivery_verifies_and_is_critical_from_day_six(reconciled):
    document = send(reconciled)
    reconciled.webhook.faults = Faults(unreachable=True)
    finish(reconciled, document)
    reconciled.wait(40 * MINUTE, step=20 * MINUTE, jobs=JOBS)
    reconciled.wait(5 * DAY, step=DAY, jobs=JOBS)
    assert (reconciled.incidents(), reconciled.listener.levels) == ([("delivery_failing", "open")], ["Warning"])
    reconciled.wait(DAY, jobs=JOBS)
    assert reconciled.listener.levels == ["Warning", "Critical"]
    reconciled.webhook.faults = Faults()
    send(reconciled)
    assert reconciled.listener.levels[2:] == ["Resolved"]
    assert "2 of 2 affected events had not arrived" in reconciled.listener.messages[-1]["message"]


def test_a_narrowed_list_of_events_can_be_accepted(reconciled):
    reconciled.webhook.coverage = Coverage({"Signed", "Completed"})
    send(reconciled)
    reconciled.wait(HOUR, step=30 * MINUTE, jobs=JOBS)
    admin = reconciled.site.admin
    assert "This webhook no longer takes Sent events" in admin.text("/alerts/1")
    assert "Nothing changed" in admin.act("/alerts/1/drop-type", type="Signed")
    admin.act("/alerts/1/drop-type", type="Sent")
    send(reconciled, 3)
    reconciled.wait(HOUR, step=30 * MINUTE, jobs=JOBS)
    assert reconciled.listener.levels == ["Warning", "Dismissed"]


@pytest.mark.parametrize("minutes", [6, 60])
def test_misses_that_are_found_after_another_incident_has_ended_are_told(reconciled, minutes):
    if minutes < 20:
        drop(reconciled, 2)
    reconciled.fail(minutes=minutes)
    drop(reconciled, 2)
    reconciled.wait(HOUR, step=20 * MINUTE, jobs=JOBS)
    assert reconciled.incidents() == [("delivery_failing", "resolved"), ("missed_events", "open")]


@pytest.mark.parametrize(("database", "resent"), [("sqlite", 7), ("postgresql", 3)])
def test_a_second_wave_is_told_and_the_count_is_current(reconciled, resent):
    drop(reconciled, 7)
    reconciled.wait(HOUR, step=30 * MINUTE, jobs=JOBS)
    for missed in reconciled.webhook.dropped[:resent]:
        reconciled.webhook.resend(missed)
    reconciled.wait(2 * HOUR, step=HOUR, jobs=JOBS)
    assert ("shows 4 events" if resent == 3 else "have arrived") in reconciled.site.admin.text("/alerts/1")
    drop(reconciled, 20)
    reconciled.wait(HOUR, step=30 * MINUTE, jobs=JOBS)
    assert f"shows {27 - resent} events" in reconciled.listener.messages[-1]["message"]


@on("sqlite")
def test_a_webhook_that_always_comes_second_with_the_same_ids_is_judged_too(watch):
    watched = watch(reconciling=True, users=1)
    watched.site.admin.act("/settings/webhooks", name="second")
    watched.site.admin.act("/settings/webhooks/2/secrets", secret="its own")
    watched.boldsign.connect(watched.site)
    second = watched.boldsign.connect(watched.site, watched.site.call(webhooks.get, 2).path, "its own")
    send(watched)
    watched.wait(HOUR, jobs=JOBS)
    second.faults = Faults(unreachable=True)
    send(watched)
    watched.wait(40 * MINUTE, step=20 * MINUTE, jobs=JOBS)
    assert [(one["kind"], one["webhook"]) for one in watched.site.items("incidents")] == [
        ("delivery_failing", "second")
    ]


def test_each_of_two_incidents_lists_its_own_events(reconciled):
    drop(reconciled, 2)
    reconciled.wait(HOUR, step=30 * MINUTE, jobs=JOBS)
    reconciled.webhook.roll_secret()
    send(reconciled, 3)
    reconciled.wait(HOUR, step=30 * MINUTE, jobs=JOBS)
    assert reconciled.incidents() == [("missed_events", "open"), ("delivery_failing", "open")]
    assert [reconciled.site.admin.texts(f"/alerts/{one}", ".incident h3")[0] for one in (1, 2)] == [
        "2 affected events",
        "3 affected events",
    ]


def test_time_alone_does_not_resolve_missed_events(reconciled):
    drop(reconciled, 1)
    reconciled.wait(HOUR, step=30 * MINUTE, jobs=JOBS)
    reconciled.wait(3 * DAY, step=DAY, jobs=JOBS)
    assert reconciled.incidents() == [("missed_events", "open")]
    send(reconciled)
    assert "1 event has not arrived" in reconciled.listener.messages[-1]["message"]


@on("sqlite")
def test_missed_events_do_not_age_into_having_arrived_while_the_key_is_refused(reconciled):
    drop(reconciled, 1)
    reconciled.wait(HOUR, step=30 * MINUTE, jobs=JOBS)
    reconciled.boldsign.api.keys.clear()
    for _ in range(10):
        reconciled.wait(3 * DAY, jobs=JOBS)
        reconciled.succeed()
    assert reconciled.incidents()[0] == ("missed_events", "open")


def test_the_right_secret_means_fixed_although_reconciliation_missed_the_same_events(reconciled):
    reconciled.webhook.roll_secret()
    send(reconciled, 3)
    reconciled.wait(40 * MINUTE, step=20 * MINUTE, jobs=JOBS)
    reconciled.site.admin.act("/settings/webhooks/1/secrets", secret=reconciled.webhook.secret)
    for jobs in ([], JOBS):
        [incident] = reconciled.site.items("incidents")
        assert (incident["cause"], incident["summary"][:14]) == ("wrong_secret", "Fixed, waiting")
        reconciled.wait(15, jobs=jobs)


def test_a_holiday_that_reconciliation_vouches_for_sends_nothing(reconciled):
    reconciled.wait(2 * DAY, step=DAY, jobs=JOBS)
    finish(reconciled, send(reconciled))
    reconciled.wait(12 * DAY, step=DAY, jobs=JOBS)
    assert reconciled.listener.messages == []


@on("sqlite")
def test_reconciliation_cannot_vouch_for_a_webhook_that_also_takes_templates(reconciled):
    assert "cannot see template" in reconciled.site.admin.text("/alerts")
    reconciled.site.deliver(event("TemplateCreated", documentId=None, templateId="t", object="template"))
    reconciled.wait(6 * DAY, step=DAY, jobs=JOBS)
    assert reconciled.incidents() == [("unusually_quiet", "open")]
    assert "cannot see template" not in reconciled.site.admin.text("/alerts")


def test_a_slow_account_with_no_key_hears_of_a_silence_by_day_six_and_once(watched):
    for _ in range(5):
        watched.succeed()
        watched.wait(5 * DAY)
    told = len(watched.listener.messages)
    watched.wait(DAY - 1)
    assert watched.listener.levels[told:] == ["Warning"]
    watched.site.admin.act(f"/alerts/{watched.site.items('incidents')[0]['id']}/close", reason="Summer")
    watched.wait(10 * DAY, step=5 * DAY)
    assert watched.listener.levels[told:] == ["Warning", "Closed"]


@pytest.mark.parametrize(("reconciling", "wait"), [(True, HOUR), (False, 6 * DAY)])
def test_a_webhook_that_passed_verify_and_never_delivers_is_reported(watch, reconciling, wait):
    watched = watch(reconciling=reconciling, users=1)
    webhook = watched.boldsign.connect(watched.site)
    assert webhook.verify().succeeded
    watched.wait(2 * MINUTE, jobs=JOBS)
    webhook.faults = Faults(unreachable=True)
    send(watched)
    watched.wait(wait // 2, jobs=JOBS)
    watched.site.post(b"{}", None, headers={"X-BoldSign-Event": "Verification"})
    watched.wait(wait // 2, jobs=JOBS)
    assert watched.incidents() == [("never_delivered", "open")]
    webhook.faults = Faults()
    send(watched)
    assert watched.listener.levels == ["Warning", "Resolved"]
