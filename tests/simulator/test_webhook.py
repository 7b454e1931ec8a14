import json

import pytest

from app.simulator.account import Account
from app.simulator.clock import DAY, HOUR, MINUTE
from app.simulator.script import Fate, Script
from app.simulator.switches import CONTRARY, LIKELY
from app.simulator.webhook import Faults

URL = "http://127.0.0.1/hook"


def answering(status):
    return lambda url, headers, body: status


def one_event(account, **script):
    return account.start_document(Script(fate=Fate.DRAFT, **script)).events[0]


@pytest.mark.parametrize(
    ("switches", "minutes"),
    [(LIKELY, [0, 1, 16, 61, 121, 601, 2041]), (CONTRARY, [0, 1, 15, 45, 60, 480, 1440])],
)
def test_six_retries_and_a_week_of_failure_disable_the_webhook(switches, minutes):
    account, seen = Account(switches=switches), []
    webhook = account.add_webhook(URL, lambda *_: seen.append(account.now) or 401)
    event = one_event(account)
    disable_at = event.time + minutes[-1] * MINUTE + 7 * DAY

    account.advance_to(disable_at - 1)
    assert seen == [event.time + minute * MINUTE for minute in minutes]
    assert {attempt.event_id for attempt in webhook.attempts} == {event.id}
    assert (webhook.state, webhook.disabled_at) == ("watched", None)

    account.advance(DAY)
    assert (webhook.state, webhook.disabled_at) == ("disabled", disable_at)


def test_an_answer_during_the_watch_calls_it_off(account):
    webhook = account.add_webhook(URL, answering(500))
    one_event(account)
    account.advance(3 * DAY)
    webhook.deliver = answering(200)
    one_event(account)
    account.advance(30 * DAY)
    assert webhook.state == "healthy"


def test_a_disabled_webhook_gets_nothing_until_it_is_enabled_and_events_are_resent(account):
    webhook = account.add_webhook(URL, answering(200))
    webhook.faults = Faults(unreachable=True)
    one_event(account)
    account.advance(10 * DAY)
    assert [attempt.status for attempt in webhook.attempts] == [0] * 7

    webhook.faults = Faults()
    missed = one_event(account)
    account.advance(DAY)
    assert (webhook.dropped, len(webhook.attempts)) == ([missed], 7)

    webhook.enable()
    assert json.loads(webhook.resend(missed).body)["event"]["id"] == missed.id
    assert webhook.state == "healthy"


def test_only_200_counts_as_success(account):
    webhook = account.add_webhook(URL, answering(204))
    one_event(account)
    account.advance(MINUTE)
    assert [attempt.kind for attempt in webhook.attempts] == ["first", "retry"]


@pytest.mark.parametrize(("switches", "age"), [(LIKELY, 0), (CONTRARY, MINUTE)])
def test_a_retry_keeps_or_renews_its_timestamp(switches, age):
    account = Account(switches=switches)
    webhook = account.add_webhook(URL, answering(500))
    event = one_event(account)
    account.advance(MINUTE)
    assert webhook.attempts[1].headers["X-BoldSign-Signature"].startswith(f"t={event.time + age}, s0=")


def test_the_old_secret_stops_signing_when_the_overlap_ends(account):
    webhook = account.add_webhook(URL, answering(200))
    webhook.roll_secret(overlap=HOUR)
    assert ", s1=" in webhook.verify().headers["X-BoldSign-Signature"]
    account.advance(HOUR)
    assert ", s1=" not in webhook.verify().headers["X-BoldSign-Signature"]


@pytest.mark.parametrize(("switches", "signed"), [(LIKELY, True), (CONTRARY, False)])
def test_verify_sends_only_the_event_key_and_the_custom_headers(switches, signed):
    webhook = Account(switches=switches).add_webhook(URL, answering(200), headers={"X-Token": "abc"})
    attempt = webhook.verify()
    assert json.loads(attempt.body).keys() == {"event"}
    assert (attempt.headers["X-BoldSign-Event"], attempt.headers["X-Token"]) == ("Verification", "abc")
    assert ("X-BoldSign-Signature" in attempt.headers) is signed


@pytest.mark.parametrize(("switches", "ids"), [(LIKELY, 1), (CONTRARY, 2)])
def test_two_webhooks_get_one_event_under_the_same_id_or_not(switches, ids):
    account = Account(switches=switches)
    webhooks = [account.add_webhook(URL, answering(200)) for _ in range(2)]
    one_event(account)
    account.advance()
    assert len({json.loads(webhook.attempts[0].body)["event"]["id"] for webhook in webhooks}) == ids


def test_a_webhook_gets_only_what_it_covers(account):
    owner, teammate, outsider = account.users[:3]
    mine = account.add_webhook(URL, answering(200), senders=[owner])
    team = account.add_webhook(URL, answering(200), teams=[owner.team_id])
    signed = account.add_webhook(URL, answering(200), events=["Signed"])
    for sender in (owner, teammate, outsider):
        one_event(account, sender=sender)
    account.advance()
    assert [len(webhook.attempts) for webhook in (mine, team, signed)] == [1, 2, 0]


def test_faults_drop_repeat_and_shuffle_their_shares(account):
    webhook = account.add_webhook(URL, answering(200))
    webhook.faults = Faults(drop=0.2, repeat=0.1, delay=HOUR)
    account.start_documents(200, over=DAY)
    account.advance(100 * DAY)
    first = [attempt.event for attempt in webhook.attempts if attempt.kind == "first"]
    assert len(first) + len(webhook.dropped) == len(account.events)
    assert len(webhook.dropped) / len(account.events) == pytest.approx(0.2, abs=0.04)
    assert len(webhook.attempts) / len(first) == pytest.approx(1.1, abs=0.03)
    assert first != sorted(first, key=lambda event: event.time)
