import operator
import random
import re
from datetime import timedelta

import pytest
import time_machine

from app.core.rules.wording import documents_and_bodies
from app.core.store.lifecycle import OnRetention
from app.documents.rebuild import rebuild_all
from app.simulator.clock import DAY
from benchmarks.history import fill
from tests.support.bodies import event, signer
from tests.support.boldsign import reconcile
from tests.support.everything import every_table, lifecycle_of, tables_holding
from tests.support.marks import on
from tests.support.receiver import Receiver
from tests.support.scale import scaled
from tests.support.site import now, text_of

BODIES, DOCUMENTS = "signwatch_keep_bodies_days", "signwatch_keep_documents_days"


def days_later(days):
    return time_machine.travel(now() + timedelta(days=days))


def rebuild(site):
    site.call(rebuild_all, lambda *progress: None)


def preview(site, **days):
    return text_of(site.admin.submit("/settings/retention/preview", **days).text)[0]


def has_body(site, event_id):
    return site.client.get(f"/api/v1/events/{event_id}/body", headers=site.bearer()).status_code == 200


@pytest.mark.parametrize("setting", ["", "0", "a month"])
@on("sqlite")
def test_by_default_and_after_a_mistake_everything_is_kept(open_site, setting):
    site = open_site(SIGNWATCH_KEEP_DOCUMENTS_DAYS=setting)
    site.deliver(event("Completed", event_id="one"))
    for days in (5000, 5002):
        with days_later(days):
            site.tick("retention")
    assert has_body(site, "one")
    assert ("Nothing is dropped" in site.admin.text("/settings/retention")) is bool(setting)


def test_dropping_bodies_keeps_timelines_and_search_through_a_rebuild(site):
    site.deliver(event(event_id="old"), event("Viewed"))
    with days_later(8):
        site.deliver(event("Signed", event_id="new"))
        before = site.api("documents/lease")
        assert "0 documents and 2 raw bodies" in preview(site, **{BODIES: " 7 Days\n"})
        site.tick("retention")
        assert has_body(site, "old")
        site.admin.act("/settings/retention", **{BODIES: "7"})
        site.tick("retention")
        rebuild(site)
        assert [has_body(site, "old"), has_body(site, "new")] == [False, True]
        assert site.api("documents/lease") == before
        assert len(site.items("documents", q="signer1@")) == 1
        assert "dropped the body" in site.admin.text("/events/old")
        assert "0 raw bodies" in preview(site, **{BODIES: "7"})


def test_a_finished_document_goes_whole_and_an_open_one_stays(site):
    done = {"documentId": "finished", "messageTitle": "Zanzibar", "signerDetails": [signer(signerName="Quixote")]}
    site.deliver(sent := event(**done), event("Completed", status="Completed", **done), event())
    site.post(sent, "wrong")
    assert "1 document and 2 raw bodies" in preview(site, **{DOCUMENTS: "30"})
    site.admin.act("/settings/retention", **{DOCUMENTS: "30"})
    for _ in range(2):
        site.tick("retention")
        assert [one["id"] for one in site.items("documents")] == ["lease"]
        assert tables_holding(site, "zanzibar", "quixote", "finished") == ["purged_documents"]
        assert "retention has dropped it" in site.admin.get("/documents/finished").text
        counted = every_table(site)["rollups"]
        rebuild(site)
        assert every_table(site)["rollups"] == counted
        site.deliver(sent)


def test_reconciliation_neither_brings_purged_documents_back_nor_calls_them_missed(open_site, boldsign):
    site = open_site(**boldsign.settings, SIGNWATCH_KEEP_DOCUMENTS_DAYS="5", SIGNWATCH_KEEP_BODIES_DAYS="1")
    webhook = boldsign.connect(site)
    boldsign.account.start_documents(30, over=3 * DAY)
    boldsign.advance(12 * DAY)
    reconcile(site)
    site.tick("retention")
    kept = {one["id"] for one in site.items("documents")}
    assert 0 < len(kept) < 20
    run = reconcile(site, full=True)
    assert (run.discovered, run.healed, {one["id"] for one in site.items("documents")}) == (0, 0, kept)

    webhook.resend(next(one for one in boldsign.account.events if one.type == "Sent" and one.document_id not in kept))
    boldsign.advance(2 * DAY)
    site.tick("timelines")
    reconcile(site)
    assert site.sql("SELECT count(*) FROM missed_events") == [(0,)]


def test_what_a_destination_is_owed_stays_until_it_has_been_sent(open_site):
    site = open_site(SIGNWATCH_KEEP_DOCUMENTS_DAYS="1", SIGNWATCH_KEEP_BODIES_DAYS="1")
    with Receiver() as receiver:
        site.client.post("/api/v1/destinations", json={"name": "app", "url": receiver.url}, headers=site.bearer())
        site.deliver(*(bodies := [event("Completed", documentId="done"), event(event_id="open")]))
        with days_later(2):
            site.tick("retention", "forwarding", "retention")
        receiver.start()
        with days_later(3):
            site.tick("forwarding", "retention")
            assert receiver.accepted == bodies
            assert ([one["id"] for one in site.items("events")], has_body(site, "open")) == (["open"], False)
            assert "open" in site.admin.get("/forwarding/1").text


def test_a_dropped_document_stays_dropped_when_it_is_resent_but_not_when_something_new_happens(open_site):
    site = open_site(SIGNWATCH_KEEP_DOCUMENTS_DAYS="30")
    with Receiver() as receiver:
        site.client.post(
            "/api/v1/destinations", json={"name": "app", "url": receiver.start().url}, headers=site.bearer()
        )
        site.deliver(sent := event(), event("Expired"))
        site.tick("forwarding", "retention")
        site.deliver(sent)
        assert site.post(sent, "wrong") == 401
        site.admin.act("/settings/webhooks/1/secrets", secret="wrong")
        site.tick("timelines", "forwarding")
        assert (tables_holding(site, "Signer 1", "signer1"), len(receiver.requests)) == ([], 2)
        site.deliver(event("Viewed", at=int(now().timestamp())))
        site.tick("forwarding")
        assert (site.timeline(), len(receiver.requests)) == (["Viewed"], 3)


@pytest.mark.parametrize("seed", range(scaled(1, 10)))
def test_the_preview_the_purge_and_the_audit_entry_agree(open_site, simulate, seed):
    boldsign, site, dice = simulate(seed=seed, tick=False), open_site(), random.Random(seed)
    webhook = boldsign.connect(site)
    boldsign.account.start_documents(30, over=12 * DAY)
    for day in range(14):
        # Some events are recovered days late, and so are stored out of order. The last are owed to a destination.
        if day in (2, 8):
            webhook.roll_secret(to=f"rolled on day {day}")
        if day in (6, 11):
            site.admin.act("/settings/webhooks/1/secrets", secret=webhook.secret)
        if day == 10:
            wanted = {"name": "app", "url": "http://127.0.0.1:9", "paused": True}
            site.client.post("/api/v1/destinations", json=wanted, headers=site.bearer())
        boldsign.advance(DAY)
        site.tick("timelines", "forwarding", "retention")

    def stored():
        return site.sql("SELECT (SELECT count(*) FROM documents), count(*) FROM events WHERE length(packed_body) > 0")[
            0
        ]

    for bodies, documents in ((dice.randint(10, 12), ""), ("", dice.randint(7, 9)), (dice.randint(1, 5), 2)):
        days, before = {BODIES: str(bodies), DOCUMENTS: str(documents)}, stored()
        promised = re.search(r"This drops (.*) now", preview(site, **days))[1]
        site.admin.act("/settings/retention", **days)
        tables = every_table(site)
        site.tick("retention")
        assert promised == documents_and_bodies(*map(operator.sub, before, stored())) != documents_and_bodies(0, 0)
        assert site.items("audit-log")[0]["detail"] == f"Dropped {promised} since the last such entry"
        for name, rows in every_table(site).items():
            assert rows == tables[name] or lifecycle_of(name).retention is not OnRetention.UNTOUCHED, name


@on("sqlite")
def test_the_space_of_dropped_bodies_is_freed_for_new_rows(open_site):
    def bytes_in_use():
        pages = "pragma_page_count, pragma_freelist_count, pragma_page_size"
        return site.sql(f"SELECT (page_count - freelist_count) * page_size FROM {pages}")[0][0]

    site = open_site(SIGNWATCH_KEEP_BODIES_DAYS="1")
    fill(site, 2000, seed=1, ending_days_ago=3)
    before, [(dropped,)] = bytes_in_use(), site.sql("SELECT sum(length(packed_body)) FROM events")
    site.tick("retention")
    assert before - bytes_in_use() > 0.9 * dropped > 0
