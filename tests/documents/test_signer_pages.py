"""What pages, the API, exports and the overview say of signers, on both databases."""

import csv
import io
import json
from collections import Counter

import time_machine
from selectolax.lexbor import LexborHTMLParser

from app.simulator.account import Account
from app.simulator.clock import DAY, HOUR
from app.simulator.payloads import body_of
from app.simulator.tangles import tangled_script
from tests.documents.lives import switches_for, true_stage
from tests.support.bodies import T0, event, group, signed, signer
from tests.support.marks import on


def test_the_overview_counts_tangled_documents_as_the_simulator_does(site):
    documents, now = [], T0 + 5 * DAY
    for seed in range(60):
        account = Account(seed=seed, now=T0, switches=switches_for(seed), users=1)
        documents.append(account.start_document(tangled_script(account.stage.dice, has_context=True)))
        account.advance_to(now)
        with time_machine.travel(now, tick=False):
            site.deliver(*map(body_of, documents[-1].events), at=now)
    truth = Counter()
    for document in documents:
        stages = {true_stage(document, one).name for one in document.unsigned}
        truth.update({one.type for one in document.events} & {"Sent", "Viewed"})
        truth["Completed"] += document.status == "Completed"
        truth["bounced"] += "BOUNCED" in stages
        truth["check_failed"] += "BOUNCED" not in stages and bool(stages & {"AUTHENTICATION_FAILED", "CHECK_FAILED"})
    with time_machine.travel(now, tick=False):
        page = LexborHTMLParser(site.admin.get("/?period=30d").text)
    funnel = [int(link.text().split()[-1]) for link in page.css(".funnel a")]
    attention = {link.attributes["href"]: int(link.text().split()[-1]) for link in page.css(".attention a")}
    assert funnel == [truth["Sent"], truth["Viewed"], truth["Completed"]]
    for reason in ("bounced", "check_failed"):
        assert [count for url, count in attention.items() if reason in url] == [truth[reason]] != [0]


def test_an_identity_check_of_an_unheard_of_document_does_not_count_as_sending_it(site):
    check = {"object": "identityVerification", "signerDetails": None, "signerDetail": signer(), "createdDate": None}
    site.deliver(event("IdentityVerificationInitiated", **check))
    assert (len(site.items("documents")), site.items("documents", date="sent")) == (1, [])
    assert "There may be others" in site.admin.text("/documents/lease")


@on("sqlite")
def test_a_failure_is_timed_from_itself_and_a_new_signer_from_the_reassignment(site):
    rows = [signer(), signer(2, isReassigned=True, isViewed=True), signer(3, order=2, signerType="Reviewer")]
    check = {"object": "identityVerification", "signerDetails": None, "signerDetail": signer(id=None)}
    site.deliver(
        event(signerDetails=[signer(), signer(2)]),
        event("IdentityVerificationFailed", at=T0 + 17 * DAY, **check),
        event("Reassigned", at=T0 + 18 * DAY - 2 * HOUR, signerDetails=rows),
    )
    with time_machine.travel(T0 + 18 * DAY, tick=False):
        assert site.admin.texts("/documents/lease", ".signer-head .end") == [
            "Identity check failed for 1 day",
            "Awaited for 2 hours",
        ]
        assert site.admin.texts("/people/signer2@example.com", "tbody td:nth-child(2)") == ["Reassigned it"]
    assert [(one["email"], one["type"], one["sent_at"]) for one in site.api("documents/lease")["signers"]] == [
        ("signer1@example.com", "Signer", "2026-09-21T14:13:20Z"),
        ("signer3@example.com", "Reviewer", "2026-10-09T12:13:20Z"),
    ]


@on("sqlite")
def test_only_the_member_who_signed_for_a_group_has_signed(site):
    rows = [group({}, {"status": "Completed"}) | {"status": "Completed"}, signed(2, signerType="Reviewer")]
    site.deliver(
        event("Signed", actor="signer-9", signerDetails=[rows[0], signer(2)]),
        event("Signed", at=T0 + 1, actor="signer-2", signerDetails=rows),
    )
    parts = [site.admin.texts(f"/people/signer{n}@example.com", "tbody td:nth-child(2)") for n in (8, 9, 2)]
    assert parts == [["Signed by Signer 9"], ["Signed"], ["Reviewed"]]
    assert [one["sentence"] for one in site.api("documents/lease")["timeline"]] == [
        "Signer 9 signed",
        "Signer 2 reviewed it",
    ]


def test_exports_hold_every_signers_name_and_address(site):
    site.deliver(event(signerDetails=[group({}, {}), *(signer(number) for number in range(2, 7))]))
    [row] = csv.DictReader(io.StringIO(site.admin.get("/exports/documents.csv").data.decode("utf-8-sig")))
    line = json.loads(site.admin.get("/exports/documents.jsonl").text)
    assert row["signer_names"] == line["signer_names"] == "Legal, Signer 2, Signer 3, Signer 4, Signer 5 and Signer 6"
    assert row["signer_emails"].split("; ") == [f"signer{number}@example.com" for number in (8, 9, 2, 3, 4, 5, 6)]
    assert row["signers"].startswith(
        "Legal (Signer 8 <signer8@example.com>, Signer 9 <signer9@example.com>); Signer 2 <"
    )
    assert [one["email"] for one in line["signers"][0]["members"]] == ["signer8@example.com", "signer9@example.com"]
    assert line["signers"][-1] == {
        "name": "Signer 6",
        "email": "signer6@example.com",
        "type": "Signer",
        "status": "NotCompleted",
        "members": [],
    }


def test_a_document_stays_viewed_after_it_is_reassigned(site):
    successor = signer(2, id="signer-1", order=1, isReassigned=True)
    site.deliver(
        event(documentId="unopened"),
        event("Viewed", signerDetails=[signer(isViewed=True)]),
        event("Reassigned", at=T0 + 1, signerDetails=[successor]),
    )
    found = [[one["id"] for one in site.items("documents", viewed=answer)] for answer in ("yes", "no")]
    assert found == [["lease"], ["unopened"]]
