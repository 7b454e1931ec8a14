import json
import re
from collections import Counter
from datetime import UTC, datetime

import pytest

from app.simulator.account import Account
from app.simulator.bulk import event_bodies
from app.simulator.clock import DAY
from app.simulator.model import Group, Person
from app.simulator.payloads import body_of
from app.simulator.script import Fate, Script, Twist
from app.simulator.switches import CONTRARY, LIKELY, Switches
from app.simulator.webhook import Faults

ANA, BEN = Person("Ana Ruiz", "ana@example.com"), Person("Ben Ode", "ben@example.com")


def read(event):
    return json.loads(body_of(event))


def types(events):
    return [event.type for event in events]


def by_hand(switches=LIKELY, **script):
    account = Account(switches=switches)
    document = account.start_document(Script(fate=Fate.MANUAL, **{"signers": [ANA], **script}))
    return account, document, account.act_on(document)


def test_bodies_hold_all_five_kinds_of_object_and_some_have_no_context(lived_in):
    bodies = [read(event) for event in lived_in.events]
    kinds = {body["data"]["object"] for body in bodies}
    assert kinds == {
        "document",
        "identityVerification",
        "knowledgeBasedAuthentication",
        "template",
        "senderIdentity",
    }
    sent = [body for body in bodies if body["event"]["eventType"] == "Sent"]
    assert 0.05 < sum(body["context"] is None for body in sent) / len(sent) < 0.15


def test_every_address_is_at_a_reserved_domain(lived_in):
    domains = {domain for event in lived_in.events for domain in re.findall(rb'@([^"]+)"', event.content)}
    assert domains
    assert all(domain.endswith(b".example") for domain in domains)


def test_weekends_and_nights_are_quiet(lived_in):
    times = [datetime.fromtimestamp(event.time, UTC) for event in lived_in.events]
    assert sum(time.weekday() < 5 and 7 <= time.hour < 19 for time in times) / len(times) > 0.8


def test_a_seed_gives_the_same_events_whatever_the_steps_and_the_webhooks():
    def run(seed, steps, faults=None):
        account = Account(seed=seed)
        if faults:
            account.add_webhook("http://127.0.0.1/", lambda *_: 200).faults = faults
        account.start_documents(30, over=DAY)
        for _ in range(steps):
            account.advance(10 * DAY // steps)
        return [body_of(event) for event in account.events]

    assert run(3, 1) == run(3, 40, Faults(drop=0.5, delay=600)) != run(4, 1)


def test_documents_keep_starting_at_the_rate_until_told_to_stop(account):
    account.keep_starting(per_day=50)
    account.advance(7 * DAY)
    started = len(account.documents)
    account.keep_starting(per_day=0)
    account.advance(7 * DAY)
    assert 300 < started == len(account.documents) < 400


@pytest.mark.parametrize(
    ("fate", "status", "last"),
    [
        (Fate.COMPLETED, "Completed", "Completed"),
        (Fate.DECLINED, "Declined", "Declined"),
        (Fate.REVOKED, "Revoked", "Revoked"),
        (Fate.EXPIRED, "Expired", "Expired"),
        (Fate.MANUAL, "Expired", "Expired"),
        (Fate.DRAFT, "Draft", "DraftCreated"),
        (Fate.SEND_FAILED, "SendFailed", "SendFailed"),
    ],
)
def test_a_scripted_document_meets_its_fate(account, fate, status, last):
    document = account.start_document(Script(fate=fate))
    account.advance(61 * DAY)
    assert (document.status, document.events[-1].type) == (status, last)


@pytest.mark.parametrize("switches", [LIKELY, CONTRARY])
def test_a_document_survives_every_twist_at_once(switches):
    account = Account(switches=switches)
    document = account.start_document(Script(twists=list(Twist), signers=[ANA, BEN]))
    account.advance(90 * DAY)
    assert (document.status, document.deleted) == ("Completed", True)


def test_ordered_signers_take_turns_and_the_last_signature_already_says_completed(account):
    document = account.start_document(Script(signers=[ANA, BEN], ordered=True))
    account.advance(30 * DAY)
    assert [(event.type, event.actor_email) for event in document.events] == [
        ("Sent", account.owner.email),
        *((step, person.email) for person in (ANA, BEN) for step in ("Viewed", "Signed")),
        ("Completed", None),
    ]
    signed, completed = document.events[-2:]
    assert (read(signed)["data"]["status"], completed.time - signed.time) == ("Completed", 4)
    assert read(document.events[0])["data"]["status"] == "InProgress"


def test_a_failed_send_says_in_progress_and_little_else(account):
    body = read(account.start_document(Script(fate=Fate.SEND_FAILED)).events[0])
    data = body["data"]
    assert (body["context"], data["messageTitle"], data["signerDetails"]) == (None, None, None)
    assert data["status"] == "InProgress"


def test_a_wrong_code_needs_attention_without_raising_the_signers_flag():
    data = read(by_hand()[2].fail_code())["data"]
    assert (data["status"], data["signerDetails"][0]["isAuthenticationFailed"]) == ("Needs Attention", False)


def test_an_extension_puts_off_expiry_and_fires_nothing():
    account, document, act = by_hand(expiry_days=2)
    act.extend_expiry(days=3)
    account.advance(9 * DAY)
    assert types(document.events) == ["Sent", "Expired"]
    assert document.events[-1].time == document.created_at + 5 * DAY
    assert types(document.history) == ["Sent", "ExpiryDateExtended"]


@pytest.mark.parametrize(("revivable", "status"), [(True, "Completed"), (False, "Expired")])
def test_an_expired_document_comes_back_only_where_that_is_allowed(revivable, status):
    account = Account(switches=Switches(expired_can_be_revived=revivable))
    document = account.start_document(Script(fate=Fate.EXPIRED, twists=[Twist.REVIVAL]))
    account.advance(90 * DAY)
    assert "Expired" in types(document.events)
    assert document.status == status


def test_a_finished_document_cannot_be_signed():
    _, _, act = by_hand()
    act.revoke()
    with pytest.raises(ValueError, match="Revoked"):
        act.sign()


@pytest.mark.parametrize(
    ("switches", "fired"),
    [(LIKELY, ["Sent", "Viewed", "Reminder"]), (CONTRARY, ["Sent", "Viewed", "Viewed"])],
)
def test_repeat_views_and_automatic_reminders_may_reach_only_the_history(switches, fired):
    _, document, act = by_hand(switches)
    act.view()
    act.view()
    act.remind(automatic=True)
    assert types(document.events) == fired
    assert [event.action for event in document.history] == ["Sent", "Viewed", "Viewed", "AutoReminder"]


@pytest.mark.parametrize("actor", ["group", "member"])
def test_a_groups_signature_names_the_group_or_the_member(actor):
    _, document, act = by_hand(Switches(group_actor=actor), signers=[Group("Legal", (ANA, BEN))])
    event, group = act.sign(), document.signers[0]
    assert read(event)["context"]["actor"]["id"] == (group if actor == "group" else group.members[1]).id
    assert event.actor == BEN


@pytest.mark.parametrize(("adds_row", "emails"), [(False, [BEN.email]), (True, [ANA.email, BEN.email])])
def test_reassignment_replaces_the_row_or_adds_one(adds_row, emails):
    _, document, act = by_hand(Switches(reassignment_adds_row=adds_row))
    event = act.reassign(BEN)
    assert [signer["signerEmail"] for signer in read(event)["data"]["signerDetails"]] == emails
    assert (event.actor, act.sign().actor, document.status) == (ANA, BEN, "Completed")


@pytest.mark.parametrize(
    ("key", "keys"), [("data", {"data"}), ("both", {"data", "document"}), ("document", {"document"})]
)
def test_the_snapshot_may_come_under_the_older_key(key, keys):
    _, document, _ = by_hand(Switches(payload_key=key))
    assert read(document.events[0]).keys() == {"event", "context"} | keys


def test_old_documents_are_over_and_reach_no_webhook(account):
    webhook = account.add_webhook("http://127.0.0.1/", lambda *_: 200)
    now = account.now
    documents = account.add_old_documents(300)
    assert account.now == now
    account.advance(90 * DAY)
    assert (len(documents), webhook.attempts, account.events) == (300, [], [])
    assert not any(document.is_open for document in documents)
    assert all(types(it.history)[-1] == "Completed" for it in documents if it.status == "Completed")


def test_a_recent_old_document_carries_on_into_the_present(account):
    account.add_old_documents(30, oldest=DAY // 24, newest=0)
    account.advance(30 * DAY)
    assert Counter(types(account.events))["Completed"] > 15
    assert "Sent" not in types(account.events[-10:])


def test_benchmark_bodies_are_in_order_and_of_a_realistic_size():
    bodies = list(event_bodies(4_000, per_day=20))
    events = [json.loads(body) for body in bodies]
    times = [event["event"]["created"] for event in events]
    assert times == sorted(times)
    assert 2_450 < sum(map(len, bodies)) / 4_000 < 2_750
    assert 4.5 < 4_000 / len({event["data"].get("documentId") for event in events}) < 5.5
