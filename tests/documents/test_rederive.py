"""An upgraded installation corrects what an earlier release derived, by itself and across restarts."""

from msgspec.structs import replace

from app.boldsign.payload import read_fact
from app.documents import projector, rebuild, rederive
from tests.support.bodies import event, signer


def test_old_facts_and_rows_are_corrected_a_step_at_a_time_and_only_once(site, monkeypatch):
    def as_an_earlier_release(*arguments, **fields):
        fact = read_fact(*arguments, **fields)
        rows = tuple(replace(row, phone="", type="Signer", bounced=False) for row in fact.snapshot.signers)
        return replace(fact, snapshot=replace(fact.snapshot, signers=rows))

    row = signer(signerType="Reviewer", isDeliveryFailed=True, phoneNumber={"number": "7700900123"})
    with monkeypatch.context() as earlier:
        earlier.setattr(projector, "read_fact", as_an_earlier_release)
        site.deliver(*(event(documentId=f"d{number}", signerDetails=[row]) for number in range(5)))
    assert site.items("documents", attention="bounced") == site.items("documents", q="7700900123") == []

    monkeypatch.setattr(rebuild, "_EVENTS_AT_ONCE", 2)
    monkeypatch.setattr(rebuild, "DOCUMENTS_AT_ONCE", 2)
    for number in range(5):
        site.call(rederive._step)
        site.deliver(event(documentId=f"meanwhile{number}"))
    assert [one["id"] for one in site.items("documents", attention="bounced")] == ["d4", "d3"]
    while not site.call(rederive.is_done):
        site.tick("upgrade of documents")

    assert len(site.items("documents", attention="bounced")) == len(site.items("documents", q="7700900123")) == 5
    assert site.api("documents/d0")["signers"][0]["type"] == "Reviewer"
    site.sql("UPDATE documents SET problem = NULL")
    site.tick("upgrade of documents")
    assert site.items("documents", attention="bounced") == []
