from datetime import timedelta

import pytest
import time_machine

from app.core import leases
from app.documents import projector, rebuild, rows
from app.jobs import JOBS
from app.simulator.bulk import event_bodies
from tests.support.bodies import T0, event, signed
from tests.support.boldsign import reconcile
from tests.support.marks import on
from tests.support.site import now


@pytest.fixture(autouse=True)
def clock():
    """On a frozen clock, deliveries come faster than on any machine."""
    with time_machine.travel(now(), tick=False) as traveller:
        yield traveller


def post(site, count):
    assert {site.post(event()) for _ in range(count)} == {200}


def backlog_after_the_job(site):
    site.call(JOBS["timelines"][1])
    return site.call(projector.backlog)


def everything(site):
    listed = site.items("documents")
    return listed, [site.api(f"documents/{one['id']}") for one in listed], site.items("documents", q="example")


def test_events_that_arrive_backwards_give_the_same_timeline(site):
    done = {"status": "Completed", "signerDetails": [signed()]}
    for body in (event("Completed", at=T0 + 9, **done), event("Signed", at=T0 + 5, **done), event("Sent")):
        site.deliver(body)
    assert site.timeline() == ["Sent", "Signed", "Completed"]
    assert [one["status"] for one in site.items("documents")] == ["Completed"]


def test_rebuild_repairs_what_was_derived(site):
    site.deliver(*event_bodies(120))
    before = everything(site)
    site.sql("UPDATE documents SET title = 'wrong', status = 'wrong'")
    site.sql("UPDATE event_facts SET data = :junk", junk=b"junk")
    site.sql("DELETE FROM document_search")
    assert site.call(rebuild.rebuild_all, lambda *progress: None) == len(before[0])
    assert everything(site) == before


def test_a_document_that_cannot_be_folded_holds_up_no_other(site, monkeypatch):
    fold = rows.fold
    monkeypatch.setattr(rows, "fold", lambda facts: fold([] if facts[0].id == "poison" else facts))
    site.deliver(event(event_id="poison", documentId="bad"), event())
    assert [one["id"] for one in site.items("documents")] == ["lease"]
    assert site.call(projector.backlog) == 0


def test_timelines_move_again_once_a_dead_workers_lease_has_run_out(site, clock):
    # Only a long backlog is worked off under a lease.
    post(site, 101)
    clock.shift(1)
    assert site.call(leases.Claim("reading", 5).acquire)
    assert backlog_after_the_job(site) == 101
    for step in (timedelta(seconds=6), timedelta(hours=-1)):
        with time_machine.travel(now() + step, tick=False):
            assert site.call(leases.is_held, "reading", timedelta(seconds=5)) is False
    clock.shift(6)
    assert backlog_after_the_job(site) == 0
    assert site.timeline() == ["Sent"]


@on("sqlite")
def test_the_job_stands_back_while_100_events_come_within_100_ms(site, clock):
    post(site, 100)
    assert backlog_after_the_job(site) == 0
    post(site, 1)
    for milliseconds, backlog in ((0, 1), (99, 1), (2, 0)):
        clock.shift(timedelta(milliseconds=milliseconds))
        assert backlog_after_the_job(site) == backlog


@on("sqlite")
def test_the_job_stands_back_for_ten_seconds_at_most(site, clock):
    post(site, 1)
    clock.shift(9.95)
    post(site, 101)
    assert backlog_after_the_job(site) == 102
    clock.shift(0.06)
    assert backlog_after_the_job(site) == 0


@pytest.mark.parametrize("obstacle", ["a burst", "another worker's lease"])
def test_reconciliation_catches_up_first_in_spite_of(simulate, open_site, obstacle):
    boldsign = simulate()
    site = open_site(**boldsign.settings)
    post(site, 101)
    if obstacle != "a burst":
        boldsign.advance(1)
        assert site.call(leases.Claim("reading", 5).acquire)
    assert backlog_after_the_job(site) == 101
    reconcile(site)
    assert site.call(projector.backlog) == 0


@on("postgresql")
def test_a_batch_too_large_for_one_statement_is_stored_whole(site, monkeypatch):
    monkeypatch.setattr("app.core.store.bulk._MOST_JSON_BYTES", 600)
    site.deliver(*(event(documentId=f"d{number}") for number in range(7)))
    assert len(site.items("documents", q="lease")) == 7
