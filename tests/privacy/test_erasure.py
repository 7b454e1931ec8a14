import gzip
import json
import zlib
from collections import Counter
from datetime import timedelta
from pathlib import Path

import pytest
import time_machine

from app.documents import rebuild
from app.privacy import erasure
from app.redaction.rules.bodies import REMOVED
from app.simulator.clock import DAY
from benchmarks.history import fill
from tests.support.bodies import T0, event, signed, signer
from tests.support.boldsign import reconcile
from tests.support.everything import tables_holding
from tests.support.marks import on
from tests.support.receiver import Receiver
from tests.support.server import run_command
from tests.support.site import now, text_of

EMAIL = "zq+work@example.com"
THEM = {
    "signerName": "Zébulon Quixote",
    "signerEmail": EMAIL.title(),
    "phoneNumber": {"countryCode": "+1", "number": "5550147"},
}
DETAILS = ("zébulon", "zebulon", "quixote", "zq+work", "5550147", "my own words")


def theirs(kind="Sent", *, signers=None, **fields):
    fields = {
        "messageTitle": "Lease for Zébulon Quixote",
        "documentDescription": "Hi Zébulon, is 5550147 right?",
    } | fields
    # As BoldSign spells a plus.
    return event(kind, signerDetails=signers or [signed(1), signer(2, **THEM)], **fields).replace(b"+", b"\\u002B")


def erase(site, email=EMAIL):
    return site.call(erasure.erase_now, email, lambda *progress: None)


def test_nothing_of_the_person_is_left_in_any_table_and_the_others_keep_their_history(site, environment):
    declined = [signed(1), signer(2, **THEM, status="Declined", declineMessage="My own words")]
    site.deliver(
        theirs(event_id="sent"),
        theirs("Signed", at=T0 + 1, actor="signer-1"),
        theirs("Declined", at=T0 + 2, actor="signer-2", signers=declined, status="Declined"),
        event(documentId="copied", messageTitle="Quixote's copy", ccDetails=[{"emailAddress": EMAIL}]),
        event(
            documentId="sent by them",
            senderDetail={"name": "Zébulon Quixote", "emailAddress": EMAIL},
            revokeMessage="My own words",
        ),
        event(
            "SenderIdentityCreated",
            object="senderIdentity",
            documentId=None,
            id="i",
            name="Zébulon Quixote",
            email=EMAIL,
        ),
        f"not JSON, from Zébulon at {EMAIL}".encode(),
        untouched := event(event_id="other", documentId="other", signerDetails=[signer(signerEmail=f"x{EMAIL}")]),
    )
    assert site.post(theirs(documentId="refused"), "wrong") == 401
    assert site.post(theirs()[:-20], None) == 401
    before = site.timeline()

    refused = run_command(environment, "erase", EMAIL)
    assert (refused.returncode, "from 5 documents and 9 raw bodies" in refused.stderr) == (1, True)
    assert "- Lease for Zébulon Quixote\n+ Lease for [erased]\n" in refused.stderr
    assert len(tables_holding(site, *DETAILS)) >= 8
    done = run_command(environment, "erase", f" Zébulon <{EMAIL.upper()}>\n", "--yes")
    assert done.stderr == "Erased them from 5 documents and 9 raw bodies.\n"

    assert site.client.get("/api/v1/events/other/body", headers=site.bearer()).data == untouched
    site.sql("UPDATE events SET packed_body = substr(packed_body, 1, 0) WHERE boldsign_id = 'other'")
    assert (
        tables_holding(site, *(one for one in DETAILS if one != "zq+work"), f'"{EMAIL}', f" {EMAIL}", f":{EMAIL}") == []
    )
    lease = site.api("documents/lease")
    assert (lease["title"], lease["status"], site.timeline()) == ("Lease for [erased]", "Declined", before)
    assert [one["name"] for one in lease["signers"]] == ["Signer 1", "Erased person"]
    assert lease["timeline"][1]["actor_email"] == "signer1@example.com"
    assert site.items("documents", q="quixot") == []
    assert "edited to erase a person" in site.admin.text("/events/sent")
    assert site.client.get("/api/v1/events/sent/body", headers=site.bearer()).headers["X-Signwatch-Body"] == "edited"


def test_it_stays_so_for_those_documents_even_under_another_key_but_not_for_a_new_one(site, open_site):
    site.deliver(first := theirs())
    erase(site)
    site = open_site(SIGNWATCH_SECRET_KEY="another key " * 3)
    handed_on = [signed(1), signer(2, isReassigned=True, reassignMessage="My own words")]
    site.deliver(first, theirs("Viewed", at=T0 + 1), theirs("Reassigned", at=T0 + 2, signers=handed_on))
    assert site.post(theirs("Reminder"), "wrong") == 401
    site.call(rebuild.rebuild_all, lambda *progress: None)
    assert tables_holding(site, *DETAILS) == []
    assert site.timeline() == ["Sent", "Viewed", "Reassigned"]

    site.deliver(theirs(documentId="new"))
    assert [one["id"] for one in site.items("documents", q=EMAIL)] == ["new"]


def test_reconciliation_does_not_bring_them_back_or_see_a_difference(open_site, boldsign):
    site = open_site(**boldsign.settings)
    boldsign.account.add_old_documents(10)
    boldsign.connect(site)
    boldsign.account.start_documents(25, over=DAY)
    boldsign.advance(DAY)
    reconcile(site)
    # A sender is on many documents, in their histories too.
    sender = Counter(one.sender.email for one in boldsign.account.documents.values()).most_common(1)[0][0]
    open_one = next(one for one in boldsign.account.documents.values() if one.is_open and one.signers[-1].email)
    emails = (sender, open_one.signers[-1].email)
    known = {one["id"]: site.timeline(one["id"]) for one in site.items("documents")}
    for email in emails:
        assert erase(site, email).documents
    assert {key: site.timeline(key) for key in known} == known
    assert reconcile(site, full=True).healed == 0
    boldsign.advance(20 * DAY)
    site.tick("timelines")
    reconcile(site, full=True)
    assert tables_holding(site, *emails) == []
    assert site.api(f"documents/{open_one.id}")["status"] == open_one.status


@on("sqlite")
def test_it_reaches_facts_whose_bodies_are_gone_and_the_bytes_of_the_files(open_site, environment):
    site = open_site(SIGNWATCH_KEEP_BODIES_DAYS="1")
    site.deliver(theirs(), *(event(documentId=f"d{number}") for number in range(50)))
    site.post(theirs(documentId="refused"), "wrong")
    with time_machine.travel(now() + timedelta(days=2)):
        site.tick("retention")
    assert erase(site).documents == 1
    assert tables_holding(site, *DETAILS) == []
    assert not any(
        b"quixote" in path.read_bytes().lower() for path in Path(environment["SIGNWATCH_DATA_DIR"]).iterdir()
    )


def forward_to(site, receiver, **options):
    wanted = {"name": "app", "url": receiver.url, **options}
    assert site.client.post("/api/v1/destinations", json=wanted, headers=site.bearer()).status_code == 201


def send_now(site):
    """Resuming cuts short the wait for a retry."""
    for action in ("pause", "resume"):
        site.admin.act(f"/forwarding/1/{action}")


def body_status(site, event_id):
    return site.client.get(f"/api/v1/events/{event_id}/body", headers=site.bearer()).status_code


@pytest.mark.parametrize("paused", [True, False])
def test_a_destination_still_gets_what_it_is_owed_and_meanwhile_nobody_sees_it(site, paused):
    with Receiver() as receiver, time_machine.travel(now(), tick=False) as clock:
        receiver.reply = lambda body: b"Saved Zebulon Quixote"
        forward_to(site, receiver, paused=paused)
        site.deliver(*(owed := [theirs(event_id="queued"), theirs("Signed", actor="signer-1")]))
        site.tick("forwarding")
        assert "still owed 2 events" in site.admin.submit("/settings/erasure/preview", email=EMAIL).text
        assert len(erase(site).withheld_event_ids) == 2
        assert site.post(later := theirs("Completed", event_id="later")) == 200
        assert body_status(site, "later") == 404
        clock.shift(timedelta(days=3))
        site.tick("timelines", "forwarding", "erased bodies")

        assert [body_status(site, "queued"), body_status(site, "later")] == [404, 404]
        assert "Quixote" not in site.admin.get("/events/queued").text
        assert "Waiting for a destination" in site.admin.text("/settings/erasure")
        assert "cannot be replayed" in site.admin.submit("/forwarding/1/replay", event_id="queued").text
        assert tables_holding(site, *DETAILS) == ["events"]

        receiver.start()
        send_now(site)
        site.tick("forwarding")
        assert receiver.accepted == [*owed, later]
        assert "Saved [erased]" in site.admin.text("/forwarding/1")
        site.tick("erased bodies")
        assert (tables_holding(site, *DETAILS), body_status(site, "queued")) == ([], 200)
        assert "Done" in site.admin.text("/settings/erasure")
        assert "Nothing was queued" in site.admin.act("/forwarding/1/replay", since="2020-01-01")


@pytest.mark.parametrize("paused", [True, False])
def test_what_is_not_sent_within_the_retry_period_is_edited_and_never_said_to_be_queued(site, paused):
    with Receiver() as receiver, time_machine.travel(now(), tick=False) as clock:
        forward_to(site, receiver, paused=paused, retry_days=2)
        site.deliver(theirs(), other := event(documentId="other"))
        site.tick("forwarding")
        erase(site)
        for hours, left in ((47, ["events"]), (2, [])):
            clock.shift(timedelta(hours=hours))
            site.tick("forwarding", "erased bodies")
            assert tables_holding(site, *DETAILS) == left
        receiver.start()
        assert ("Nothing was queued" if paused else "Queued 1 event") in site.admin.act("/forwarding/1/replay")
        send_now(site)
        site.tick("forwarding")
        assert receiver.accepted == [other]


def test_replies_and_numbers_go_even_after_the_bodies_have_been_dropped(open_site):
    site = open_site(SIGNWATCH_KEEP_BODIES_DAYS="1")
    with Receiver() as receiver:
        forward_to(site, receiver.start())
        receiver.reply = lambda body: f"Already have Zébulon Quixote <{EMAIL}>".encode()
        site.deliver(theirs(metaData={"mobile": "+1 555-0147"}), event(documentId="other"))
        site.tick("forwarding")
    with time_machine.travel(now() + timedelta(days=2)):
        site.tick("retention")
    erase(site)
    assert tables_holding(site, *DETAILS, "555-0147") == []
    assert site.admin.text("/forwarding/1").count("Already have [erased]") == 2


@pytest.mark.parametrize("cut", [None, -20])
@pytest.mark.parametrize(
    "fields",
    [
        {"kind": "TemplateCreated", "object": "template", "templateId": "t", "signerDetails": [signer(**THEM)]},
        {"kind": "SenderIdentityCreated", "object": "senderIdentity", "id": "i", "name": "Quixote", "email": EMAIL},
    ],
    ids=["template", "identity"],
)
@on("sqlite")
def test_a_template_or_identity_that_is_resent_under_a_wrong_secret_is_edited_too(site, fields, cut):
    site.deliver(body := event(documentId=None, **fields))
    erase(site)
    assert site.post(body[:cut], "wrong") == 401
    assert tables_holding(site, *DETAILS) == []


@on("sqlite")
def test_a_forgery_cannot_make_an_erasure_take_other_peoples_words(site):
    site.deliver(theirs(messageTitle="Harbour lease"), event(documentId="other", messageTitle="Quixote Street"))
    forged = [signer(2, signerName="Harbour Lease", signerEmail=EMAIL)]
    for document_id in ("lease", "other"):
        site.post(event(documentId=document_id, signerDetails=forged), "a guess")
    erase(site)
    site.post(event("Viewed", signerDetails=forged), "a guess")
    site.deliver(theirs("Viewed", at=T0 + 1, messageTitle="Harbour lease"))
    site.call(rebuild.rebuild_all, lambda *progress: None)
    assert {one["title"] for one in site.items("documents")} == {"Harbour lease", "Quixote Street"}


@pytest.mark.parametrize("erased_first", [False, True])
@pytest.mark.parametrize("adds_a_row", [False, True])
@pytest.mark.parametrize(("who", "left"), [(EMAIL, "I am on holiday"), ("signer1@example.com", "[erased]")])
@on("sqlite")
def test_a_reassignments_message_belongs_to_whoever_handed_it_on(site, who, left, adds_a_row, erased_first):
    note = {"isReassigned": True, "reassignMessage": "I am on holiday"}
    rows = [signer(1, **note), signer(1, **THEM, id="new")] if adds_a_row else [signer(1, **THEM, **note)]
    site.deliver(event(ccDetails=[{"emailAddress": EMAIL}]))
    if erased_first:
        erase(site, who)
    site.deliver(event("Reassigned", at=T0 + 1, signerDetails=rows))
    erase(site, who)
    site.deliver(event("Viewed", event_id="later", at=T0 + 2, signerDetails=rows))
    assert site.api("documents/lease")["timeline"][1]["sentence"].endswith(f": {left}")
    assert f'"{left}"' in site.admin.get("/events/later/body").text


@on("sqlite")
def test_the_preview_shows_each_change_and_each_ordinary_word_that_stays(site):
    may = [signer(signerName="May Grant", signerEmail=EMAIL)]
    site.deliver(event(messageTitle="Grant Agreement May 2026", labels=["Grant", "Mayo's"], signerDetails=may))
    for also, changes, title in (
        ("", ["Grant", "[erased]"], "Grant Agreement May 2026"),
        (" grant,", ["Grant Agreement May 2026", "[erased] Agreement May 2026"], "[erased] Agreement May 2026"),
    ):
        preview = site.admin.submit("/settings/erasure/preview", email=EMAIL, also=also).text
        assert (text_of(preview, "table.changes td"), text_of(preview, "ul.changes li")) == (changes, [title])
        site.admin.act("/settings/erasure", email=EMAIL, also=also)
        site.tick("erasure")
        assert site.api("documents/lease")["title"] == title


@on("sqlite")
def test_the_preview_covers_the_text_of_held_rejections(site):
    mark = [signer(signerName="Mark Brown", signerEmail=EMAIL)]
    site.deliver(event(documentId="other", signerDetails=mark))
    site.post(event(messageTitle="Brown_NDA.pdf", labels=["For Mark Brown"], signerDetails=mark), "wrong")
    preview = site.admin.submit("/settings/erasure/preview", email=EMAIL).text
    assert text_of(preview, "table.changes td") == ["For Mark Brown", "For [erased]"]
    assert text_of(preview, "ul.changes li") == ["Brown_NDA.pdf"]


@on("sqlite")
@pytest.mark.parametrize("alter", [gzip.compress, zlib.compress, lambda body: body.decode().encode("utf-16")])
def test_a_held_body_that_cannot_be_searched_is_removed_and_no_retry_brings_it_back(site, alter):
    site.deliver(theirs())
    site.post(alter(theirs("Viewed")), "wrong")
    site.post(latin := event(documentId="other", messageTitle="Caf~").replace(b"~", b"\xe9"), "wrong")
    erase(site)
    site.post(alter(theirs("Signed")), "wrong")
    assert site.sql("SELECT body FROM held_bodies ORDER BY rejection_id") == [(REMOVED,), (latin,), (REMOVED,)]


@on("sqlite")
@pytest.mark.parametrize("name", [THEM["signerName"], "Quixote"])
def test_an_address_that_is_corrected_after_the_erasure_does_not_bring_them_back(site, name):
    site.deliver(event(signerDetails=[signer(2, **THEM | {"signerName": name})]))
    erase(site)
    corrected = THEM | {"signerName": name, "signerEmail": "z@newco.example"}
    site.deliver(event("Edited", at=T0 + 1, signerDetails=[signer(2, **corrected)]))
    assert not tables_holding(site, *DETAILS, "newco")


@on("sqlite")
def test_a_namesake_a_relative_and_words_of_the_format_are_left_alone(site):
    people = [("Test Live", EMAIL), ("Test Live", "namesake@example.com"), ("Ana Live", "live.test@example.com")]
    signers = [signer(n, signerName=name, signerEmail=email) for n, (name, email) in enumerate(people, 1)]
    site.deliver(event(event_id="one", environment="Test", signerDetails=signers, messageTitle="Ana Live may test it"))
    erase(site)
    body = json.loads(site.client.get("/api/v1/events/one/body", headers=site.bearer()).data)
    assert (body["event"]["environment"], body["data"]["messageTitle"]) == ("Test", "Ana Live may test it")
    assert body["data"]["signerDetails"][1:] == signers[1:]
    assert [(one["name"], one["email"]) for one in site.api("documents/lease")["signers"]][1:] == people[1:]


@on("sqlite")
def test_someone_whose_address_ends_with_theirs_is_left_alone(site):
    other = {
        "documentId": "other",
        "messageTitle": "12 Quixote Street",
        "signerDetails": [signer(signerEmail=f"x-{EMAIL}")],
    }
    site.deliver(theirs(), event(**other))
    site.post(event("Viewed", **other), "rolled")
    assert erase(site).documents == 1
    assert site.api("documents/other")["title"] == "12 Quixote Street"
    assert "Recovered 1" in site.admin.act("/settings/webhooks/1/secrets", secret="rolled")


@on("sqlite")
@pytest.mark.parametrize(
    ("name", "title", "left"),
    [
        ("Jane Quix", "Lease_Jane_Quix.pdf", "Lease_[erased].pdf"),
        ("Jane Quix", f"NDA-{EMAIL}.pdf", "NDA-erased-"),
        ("Jane Quix", "Jane and Bob Quix", "[erased] and Bob Quix"),
        ("Mark Brown", "Mark Robert Brown, or Mark R. Brown", "[erased], or [erased]"),
        ("Mark Brown", "Mark All Brown Boxes", "Mark All Brown Boxes"),
        ("田中 太郎", "田中太郎様の契約書", "[erased]様の契約書"),
    ],
)
def test_titles_as_people_write_them(site, name, title, left):
    signers = [signer(1, signerName=name, signerEmail=EMAIL), signer(2, signerName="Bob Quix", signerEmail="")]
    site.deliver(event(messageTitle=title, signerDetails=signers))
    erase(site)
    for _ in range(2):
        lease = site.api("documents/lease")
        assert (lease["title"][: len(left)], lease["signers"][1]["name"]) == (left, "Bob Quix")
        site.call(rebuild.rebuild_all, lambda *progress: None)


@pytest.mark.parametrize("stage", ["Searching rejections", "Editing rejections", "Editing documents"])
@on("sqlite")
def test_an_erasure_that_is_cut_short_is_finished_by_the_job_despite_a_damaged_body(site, stage):
    def die(reached, *_):
        if reached == stage:
            raise KeyboardInterrupt

    copied = event(documentId="copied", messageTitle="For Zébulon Quixote", ccDetails=[{"emailAddress": EMAIL}])
    site.deliver(*(theirs(documentId=f"d{number}") for number in range(5)), copied)
    site.post(theirs(), "wrong")
    site.sql("UPDATE events SET packed_body = substr(packed_body, 1, 30) WHERE id = 1")
    with pytest.raises(KeyboardInterrupt):
        site.call(erasure.erase_now, EMAIL, die)
    site.tick("erasure")
    assert tables_holding(site, *DETAILS) == []
    assert "6 documents and 7 raw bodies Done" in site.admin.text("/settings/erasure")


@on("sqlite")
def test_an_erasure_that_another_key_cannot_read_says_that_it_failed(site, open_site):
    site.admin.act("/settings/erasure", email=EMAIL)
    site = open_site(SIGNWATCH_SECRET_KEY="another key " * 3)
    site.tick("erasure")
    admin = site.visitor()
    admin.log_in("admin@example.com")
    assert "Ask for it again. Failed" in admin.text("/settings/erasure")


@on("sqlite")
def test_rewriting_the_search_index_ends_while_events_keep_coming(site):
    steps = []

    def deliver(stage, *_):
        if stage == "Rewriting the search index":
            steps.append(stage)
            assert len(steps) < 50
            site.deliver(event(documentId=f"meanwhile {len(steps)}"))

    fill(site, 6000, seed=1)
    site.deliver(theirs())
    site.call(erasure.erase_now, EMAIL, deliver)
    assert len(site.items("documents", q="meanwhile")) == len(steps) > 1
    site.sql("INSERT INTO document_search (document_search) VALUES ('integrity-check')")
