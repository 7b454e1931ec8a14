from collections import Counter

import pytest

from app.boldsign.event_types import EVENT_TYPES
from app.documents import rebuild
from app.reconciliation import schedule
from app.reconciliation.rules.list_cursor import PAGE_SIZE
from app.simulator.api import replies
from app.simulator.clock import DAY, HOUR, MINUTE
from app.simulator.model import Person
from app.simulator.script import Fate, Script
from app.simulator.switches import CONTRARY, LIKELY
from app.simulator.webhook import Faults
from tests.support.bodies import event
from tests.support.boldsign import reconcile
from tests.support.marks import on

WEBHOOKS_ONLY = {"Expired", "DeliveryFailed", "SignerSaved", "EditFailed"}
BOTH_WAYS = pytest.mark.parametrize("switches", [LIKELY, CONTRARY], ids=["likely", "contrary"])


def start(boldsign, **script):
    signers = [Person("Signer", "signer@example.com")]
    document = boldsign.account.start_document(
        Script(**{"title": "Lease", "signers": signers, "fate": Fate.MANUAL} | script)
    )
    boldsign.advance(MINUTE)
    return document


def finish(boldsign, document):
    for action in ("view", "sign"):
        getattr(boldsign.account.act_on(document), action)()
        boldsign.advance(MINUTE)


def missed(site):
    return Counter(map(tuple, site.sql("SELECT document_id, type FROM missed_events")))


@pytest.mark.parametrize(
    ("database", "switches", "documents"),
    [("sqlite", LIKELY, 1000), ("postgresql", CONTRARY, 150)],
    ids=["likely", "contrary"],
)
def test_after_drops_repeats_and_shuffling_everything_equals_the_truth(simulate, open_site, switches, documents):
    boldsign = simulate(seed=11, switches=switches)
    site = open_site(**boldsign.settings)
    webhook = boldsign.connect(site)
    webhook.faults = Faults(drop=0.2, repeat=0.1, delay=600)
    boldsign.account.start_documents(documents, over=14 * DAY)
    boldsign.advance(15 * DAY)
    assert reconcile(site).stopped_because == ""

    checked = 0
    for document in filter(boldsign.api.knows, boldsign.account.documents.values()):
        ours = site.api(f"documents/{document.id}")
        assert ours["status"].replace("Needs Attention", "InProgress") == document.status
        assert sorted((one["email"], one["status"]) for one in ours["signers"]) == sorted(
            (one.email, one.status) for one in document.signers if not one.replaced
        )
        # History may repeat the one sending for each recipient.
        knowable = Counter(one.type for one in document.log if one.in_history and one.type in EVENT_TYPES)
        knowable["Sent"] = min(1, knowable["Sent"])
        from_both = (entry["type"] for entry in ours["timeline"] if entry["type"] not in WEBHOOKS_ONLY)
        assert Counter(from_both) == knowable, document.id
        checked += 1
    assert checked > documents * 0.9
    dropped = Counter((one.document_id, one.type) for one in webhook.dropped)
    assert missed(site) - dropped == Counter()
    sure = sum(count for (_, kind), count in dropped.items() if kind in ("Sent", "Signed", "Completed"))
    assert missed(site).total() > sure * 0.8
    stored = str(site.sql("SELECT data FROM api_snapshots"))
    assert not [
        private for private in (replies.PRIVATE_MESSAGE, replies.FIELD_VALUE, replies.IP_PREFIX) if private in stored
    ]


@BOTH_WAYS
def test_a_webhook_that_comes_later_takes_its_entry_over(simulate, open_site, switches):
    boldsign = simulate(switches=switches)
    site = open_site(**boldsign.settings)
    webhook = boldsign.connect(site)
    finish(boldsign, start(boldsign))
    document = start(boldsign)
    webhook.faults = Faults(drop=1)
    finish(boldsign, document)

    def sources():
        return [(entry["type"], entry["source"]) for entry in site.api(f"documents/{document.id}")["timeline"]]

    assert reconcile(site).healed == 1
    assert sources() == [("Sent", "webhook"), ("Viewed", "api"), ("Signed", "api"), ("Completed", "api")]
    assert "from the API" in site.admin.text(f"/documents/{document.id}")
    assert not missed(site), "BoldSign may still be retrying"
    boldsign.advance(21 * MINUTE)
    site.tick("reconciliation")
    assert missed(site) == Counter([(document.id, "Signed"), (document.id, "Completed")])
    assert document.id in site.admin.text("/reconciliation")
    assert "Added to the timeline: Viewed, Signed and Completed" in site.admin.text("/reconciliation/runs/1")

    webhook.resend(document.events[2])
    site.tick("timelines", "reconciliation")
    assert sources() == [("Sent", "webhook"), ("Viewed", "api"), ("Signed", "webhook"), ("Completed", "api")]
    assert missed(site) == Counter([(document.id, "Completed")])


def test_events_that_a_webhook_was_never_meant_to_get_are_filled_in_quietly(boldsign, open_site):
    site = open_site(**boldsign.settings)
    owner, colleague = boldsign.account.users[:2]
    earlier = start(boldsign, sender=owner)
    boldsign.connect(site, events=["Sent", "Completed"], senders=[owner])
    documents = [start(boldsign, sender=owner), start(boldsign, sender=colleague), earlier]
    for document in documents:
        finish(boldsign, document)
    boldsign.advance(HOUR)
    reconcile(site)
    assert [site.timeline(document.id) for document in documents] == [["Sent", "Viewed", "Signed", "Completed"]] * 3
    assert not missed(site)


def test_a_quiet_account_costs_three_calls_a_sweep_and_runs_only_when_due(boldsign, open_site):
    boldsign.account.add_old_documents(PAGE_SIZE)
    site = open_site(**boldsign.settings)
    site.tick("reconciliation")
    assert len(site.items("documents")) > 90
    before = len(boldsign.api.calls)
    for _ in range(16):
        boldsign.advance(MINUTE)
        site.tick("reconciliation")
    assert boldsign.calls(before) == ["teamlist", "behalfList", "behalfList"]


@on("sqlite")
@BOTH_WAYS
def test_a_backfill_goes_past_the_page_limit_by_cursor(simulate, open_site, switches, monkeypatch):
    monkeypatch.setattr("app.reconciliation.rules.list_cursor._PAGED_ROWS", 300)
    boldsign = simulate(switches=switches, row_limit=300)
    old = boldsign.account.add_old_documents(900, oldest=125 * DAY)
    site = open_site(**boldsign.settings)
    assert reconcile(site).listed_all
    assert {one["id"] for one in site.items("documents", limit=1000)} >= {
        one.id for one in old if not one.deleted and boldsign.api.knows(one)
    }
    assert boldsign.calls().count("teamlist") <= 10


def test_a_429_on_page_3_of_5_keeps_its_progress_and_concludes_nothing(boldsign, open_site):
    old = list(filter(boldsign.api.knows, boldsign.account.add_old_documents(450)))
    boldsign.api.fail_next(429, page=3, retry_after=120)
    site = open_site(**boldsign.settings)
    stopped = reconcile(site)
    assert not stopped.listed_all
    assert "rate limit" in stopped.stopped_because
    assert 200 <= len(site.items("documents")) < len(old)
    assert not missed(site)

    restarted, before = open_site(**boldsign.settings), len(boldsign.api.calls)
    boldsign.advance(100)
    restarted.tick("reconciliation")
    assert reconcile(restarted).calls == len(boldsign.calls(before)) == 0
    boldsign.advance(30)
    restarted.tick("reconciliation")
    pages = [call.query["Page"] for call in boldsign.api.calls[before:] if call.endpoint == "teamlist"]
    assert pages == ["1", "3", "4", "5"]
    assert len(site.items("documents")) == len(old)


def test_the_budget_holds_across_processes_and_fresh_differences_come_before_backfill(boldsign, open_site):
    boldsign.account.add_old_documents(1500)
    settings = boldsign.settings | {"SIGNWATCH_API_BUDGET": "10"}
    for _ in range(4):
        assert not reconcile(open_site(**settings)).listed_all
    assert len(boldsign.api.calls) == 10
    boldsign.advance(HOUR + MINUTE)
    document, site = start(boldsign), open_site(**settings)
    reconcile(site)
    assert boldsign.calls(10)[:5] == ["teamlist", "behalfList", "behalfList", "properties", "teamlist"]
    assert site.timeline(document.id) == ["Sent"]


@on("sqlite")
@pytest.mark.parametrize("as_documented", [False, True])
def test_it_stands_back_until_the_hour_when_the_shared_limit_is_nearly_used(simulate, open_site, as_documented):
    boldsign = simulate(hourly_limit=2000)
    boldsign.api.quota.as_documented = as_documented
    boldsign.api.quota.spend(1850)
    site = open_site(**boldsign.settings)
    assert "your own applications share" in reconcile(site).stopped_because
    boldsign.advance(HOUR - boldsign.account.now % HOUR - 1)
    reconcile(site)
    assert len(boldsign.api.calls) == 1
    boldsign.advance(1)
    assert reconcile(site).listed_all


def test_the_daily_recheck_finds_expiry_and_an_unreadable_document_harms_nothing(boldsign, open_site):
    site = open_site(**boldsign.settings)
    webhook = boldsign.connect(site)
    documents = start(boldsign), start(boldsign)
    boldsign.advance(HOUR)
    # These fill the first page, so that no sweep meets the two again.
    for _ in range(PAGE_SIZE):
        boldsign.account.start_document(Script(title="Other", signers=[Person("A", "a@example.com")], fate=Fate.DRAFT))
    webhook.faults = Faults(drop=1)
    reconcile(site)
    boldsign.advance(HOUR)
    reconcile(site)
    for document in documents:
        boldsign.account.act_on(document).expire()
    boldsign.advance(DAY)
    boldsign.api.fail_next(401, endpoint="properties")
    assert reconcile(site).stopped_because == ""
    assert sorted(site.api(f"documents/{one.id}")["status"] for one in documents) == ["Expired", "InProgress"]
    assert not site.call(schedule.status).key_refused


@on("sqlite")
def test_a_key_of_the_wrong_environment_stops_the_run(simulate, open_site):
    boldsign = simulate(environment="Test")
    site = open_site(**boldsign.settings | {"BOLDSIGN_ENVIRONMENT": "LIVE"})
    boldsign.connect(site)
    start(boldsign)
    boldsign.account.add_old_documents(5)
    assert "its documents are Test" in reconcile(site).stopped_because
    assert site.items("documents", environment="Live") == []


@pytest.mark.parametrize("known", ["before it is listed", "afterwards"])
def test_a_sandbox_document_in_a_live_keys_list_is_left_to_its_events(boldsign, open_site, known):
    site = open_site(**boldsign.settings)
    webhook = boldsign.connect(site)
    start(boldsign)
    webhook.faults = Faults(drop=1)
    stray, lost = start(boldsign), start(boldsign)
    if known == "afterwards":
        reconcile(open_site(**boldsign.settings | {"SIGNWATCH_API_BUDGET": "4"}))
    site.deliver(event(documentId=stray.id, environment="Test", at=boldsign.account.now))
    boldsign.advance(HOUR)
    assert reconcile(site).stopped_because == ""
    assert [one["id"] for one in site.items("documents", environment="Test")] == [stray.id]
    assert site.timeline(lost.id) == ["Sent"]
    assert site.sql("SELECT 1 FROM document_checks WHERE document_id = :id", id=stray.id) == []
    assert "This is a Test document" in site.admin.submit("/reconciliation/fetch", document_id=stray.id).text


@on("sqlite")
def test_a_live_document_beyond_the_first_page_speaks_for_the_key(boldsign, open_site):
    site = open_site(**boldsign.settings | {"SIGNWATCH_API_BUDGET": "10"})
    webhook = boldsign.connect(site)
    start(boldsign)
    webhook.faults = Faults(drop=1)
    boldsign.advance(HOUR)
    for _ in range(PAGE_SIZE):
        boldsign.account.start_document(Script(title="Other", signers=[Person("A", "a@example.com")], fate=Fate.DRAFT))
    boldsign.advance(HOUR)
    site.deliver(event(documentId=start(boldsign).id, environment="Test"))
    assert reconcile(site).discovered == PAGE_SIZE - 1
    assert boldsign.calls()[:2] == ["teamlist", "properties"]


@on("sqlite")
def test_the_wider_scope_is_suggested_when_webhooks_name_senders_that_the_list_lacks(boldsign, open_site):
    site = open_site(**boldsign.settings | {"BOLDSIGN_SCOPE": ""})
    boldsign.connect(site)
    colleague = boldsign.account.users[3]
    start(boldsign, sender=colleague)
    boldsign.advance(HOUR)
    reconcile(site)
    assert "teamlist" not in boldsign.calls()
    assert f"such as those of {colleague.email}" in site.admin.text("/reconciliation")


def test_a_history_is_fetched_when_someone_opens_the_document_and_survives_a_rebuild(boldsign, open_site):
    boldsign.account.add_old_documents(20)
    site = open_site(**boldsign.settings | {"SIGNWATCH_API_BUDGET": "6"})
    reconcile(site)
    document_id = site.items("documents", status="Completed")[0]["id"]
    assert "being fetched" in site.admin.text(f"/documents/{document_id}")
    site.tick("reconciliation")
    site.sql("DELETE FROM documents")
    site.call(rebuild.rebuild_all, lambda *progress: None)
    assert site.timeline(document_id)[-1] == "Completed"
    assert document_id in [one["id"] for one in site.items("documents")]


@on("sqlite")
def test_a_failing_on_behalf_list_holds_up_no_history_and_becomes_an_incident(watch):
    watched = watch(reconciling=True)
    boldsign, site = watched.boldsign, watched.site
    boldsign.api.fail_next(500, endpoint="behalfList", times=10**6)
    finish(boldsign, document := start(boldsign))
    assert not reconcile(site).listed_all
    assert site.timeline(document.id) == ["Sent", "Viewed", "Signed", "Completed"]
    watched.wait(125 * MINUTE, step=MINUTE, jobs=["reconciliation"])
    assert watched.incidents() == [("reconciliation_failing", "open")]


@on("sqlite")
@pytest.mark.parametrize(("status", "wait"), [(500, HOUR), (401, 8 * DAY)])
def test_a_history_that_could_not_be_fetched_is_tried_again(boldsign, open_site, status, wait):
    site = open_site(**boldsign.settings)
    reconcile(site)
    finish(boldsign, document := start(boldsign))
    boldsign.api.fail_next(status, endpoint="properties")
    reconcile(site)
    assert site.timeline(document.id) == []
    boldsign.advance(wait)
    reconcile(site)
    assert site.timeline(document.id) == ["Sent", "Viewed", "Signed", "Completed"]


@on("sqlite")
def test_an_empty_page_in_the_middle_of_a_list_is_not_its_end(boldsign, open_site):
    site = open_site(**boldsign.settings)
    boldsign.account.add_old_documents(350)
    boldsign.api.fail_next(
        200, endpoint="teamlist", page=2, body='{"pageDetails": {"totalRecordsCount": 350}, "result": null}'
    )
    assert "empty page" in reconcile(site).stopped_because
    assert reconcile(site).listed_all
    assert len(site.items("documents")) == 350


@on("sqlite")
def test_one_page_out_of_order_does_not_make_every_later_sweep_read_everything(boldsign, open_site):
    site = open_site(**boldsign.settings)
    boldsign.account.add_old_documents(350)
    reconcile(site)
    boldsign.api.fail_next(200, endpoint="teamlist", body='{"pageDetails": {"sortedColumn": "title"}, "result": []}')
    calls = []
    for _ in range(3):
        before = len(boldsign.calls())
        reconcile(site)
        calls.append(boldsign.calls(before).count("teamlist"))
    assert calls == [1, 4, 1]
