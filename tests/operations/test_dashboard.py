import csv
import io
import json
from datetime import UTC, datetime, timedelta

import time_machine
from selectolax.lexbor import LexborHTMLParser

from app.documents import rebuild
from app.simulator.bulk import event_bodies
from app.simulator.clock import DAY
from tests.support.bodies import T0, event, signed, signer
from tests.support.marks import on
from tests.support.server import run_command


def exported(site, list_url):
    reply = site.admin.get(list_url.replace("/documents", "/exports/documents.jsonl"))
    return [json.loads(line) for line in reply.text.splitlines()]


def figures(site, path="/"):
    links = LexborHTMLParser(site.admin.get(path).text).css(".figures a, .funnel a, .attention a")
    return {link.attributes["href"]: int(link.text().split()[-1]) for link in links}


def needing(site, reason):
    return [one["id"] for one in site.items("documents", attention=reason)]


def test_every_figure_agrees_with_the_list_that_it_links_to_also_after_a_rebuild(open_site):
    site = open_site(SIGNWATCH_TIME_ZONE="asia/kathmandu")
    with time_machine.travel(T0, tick=False):
        site.deliver(*event_bodies(400, start=T0 - 12 * DAY, per_day=10), event(environment="Test", at=T0 - DAY))
    with time_machine.travel(
        datetime.fromisoformat(site.items("events", environment="Live")[0]["created_at"]), tick=False
    ):
        for period in ("24h", "30d"):
            shown = figures(site, f"/?period={period}")
            assert shown == {url: len(exported(site, url)) for url in shown}
        assert sum(map(bool, shown.values())) >= 5
        site.sql("UPDATE rollups SET sent = 99, completed = 99, sent_and_viewed = 99")
        site.call(rebuild.rebuild_all, lambda *progress: None)
        assert figures(site, "/?period=30d") == shown


def test_days_follow_the_time_zone_across_a_clock_change(site):
    # In London, 25 October 2026 runs from 23:00 UTC on the 24th to 00:00 UTC on the 26th.
    start = datetime(2026, 10, 24, 23, tzinfo=UTC)
    times = [
        int((start + timedelta(minutes=minutes)).timestamp()) for minutes in (-1, 0, 90, 150, 25 * 60 - 1, 25 * 60)
    ]
    site.deliver(*(event(documentId=f"d{n}", at=at, createdDate=at) for n, at in enumerate(times)))
    with time_machine.travel(start + timedelta(hours=36)):
        site.admin.act("/settings/time-zone", zone=" europe/london ")
        page = site.admin.get("/").text
        assert [one["id"] for one in site.items("documents", since="2026-10-25", until="2026-10-25")] == [
            "d4",
            "d3",
            "d2",
            "d1",
        ]
    bars = [bar.attributes["title"] for bar in LexborHTMLParser(page).css(".chart-column")]
    assert bars[-3:] == ["Sat: 1 sent, 0 completed", "Sun: 4 sent, 0 completed", "Mon: 1 sent, 0 completed"]
    assert "Days follow Europe/London" in page


def test_the_usual_the_median_and_failures_are_shown(site):
    done = {"status": "Completed", "signerDetails": [signed()]}
    site.deliver(*(event(documentId=f"old{n}", at=T0 - 7 * DAY) for n in range(3)))
    for hours in (1, 2, 9):
        site.deliver(
            event(documentId=f"d{hours}", at=T0 - hours * 3600), event("Completed", documentId=f"d{hours}", **done)
        )
    with time_machine.travel(T0 + 60, tick=False):
        site.post(event(documentId="d1"), "wrong")
        assert site.admin.texts("/", ".figures dd")[0] == "3 Usually 3 by now"
        assert site.admin.texts("/", ".funnel dd")[-1] == "2 hours of the last 3"
        site.sql("INSERT INTO downtimes (began_at, ended_at) VALUES (:at, :at)", at=T0 * 10**6)
        assert "Mon: 3 sent, 3 completed, deliveries failed, signwatch was down" in site.admin.get("/").text


def test_each_reason_for_attention_ends_by_itself(site):
    site.deliver(
        event("DeliveryFailed", documentId="bounced", signerDetails=[signer(isDeliveryFailed=True)]),
        event("AuthenticationFailed", documentId="locked", status="Needs Attention"),
        event("SendFailed", documentId="unsent"),
        event(documentId="expiring", expiryDate=T0 + 2 * DAY),
    )
    reasons = ("bounced", "check_failed", "send_failed", "expiring", "idle")
    with time_machine.travel(T0, tick=False):
        assert [needing(site, reason) for reason in reasons] == [["bounced"], ["locked"], ["unsent"], ["expiring"], []]
    site.deliver(
        event("Edited", documentId="bounced", at=T0 + 1),
        event("Viewed", documentId="locked", at=T0 + 2 * DAY),
        event("Expired", documentId="expiring", at=T0 + 2 * DAY, status="Expired"),
    )
    with time_machine.travel(T0 + 8 * DAY, tick=False):
        assert [needing(site, reason) for reason in reasons] == [[], [], [], [], ["bounced"]]


def test_templates_and_sender_identities_show_their_state_failures_first(site):
    def template(kind, template_id, at, **fields):
        return event(
            kind, at=at, object="template", documentId=None, templateId=template_id, status="Completed", **fields
        )

    identity = {
        "object": "senderIdentity",
        "documentId": None,
        "id": "s",
        "email": "legal@example.com",
        "status": "Verified",
    }
    site.deliver(
        template("TemplateSendFailed", "a", T0 + 1, messageTitle=None, errorMessage="A role is missing"),
        template("TemplateCreated", "a", T0, templateName="Offer"),
        template("TemplateEdited", "b", T0 + 9, templateName="NDA"),
        event("SenderIdentityDeleted", **identity),
    )
    states = [text.rpartition(" ")[0].rsplit(" ", 2)[0] for text in site.admin.texts("/templates", "tbody tr")]
    assert states == ["Offer A role is missing Template send failed", "NDA Saved", "legal@example.com Deleted"]
    assert len(site.admin.texts("/templates/templates-a", ".feed-row")) == 2


@on("sqlite")
def test_exports_by_page_api_and_command_agree_and_keep_text_as_text(site, environment, monkeypatch):
    titles = ["=1+1", "@SUM(A1)", 'Zoë, "契約"\nline two', "-2"]
    site.deliver(*(event(documentId=f"d{n}", messageTitle=title) for n, title in enumerate(titles)), event("Declined"))
    monkeypatch.setattr("app.documents.exports._PAGE_SIZE", 3)
    by_page = site.admin.get("/exports/documents.csv?status=InProgress")
    assert by_page.is_streamed
    rows = list(csv.DictReader(io.StringIO(by_page.data.decode("utf-8-sig"), newline="")))
    assert [row["title"] for row in rows][::-1] == ["'=1+1", "'@SUM(A1)", titles[2], "'-2"]
    assert (by_page.data[:3], rows[0]["sent_at_utc"]) == (b"\xef\xbb\xbf", "2026-09-21 14:13:20")
    by_api = site.client.get("/api/v1/exports/documents?status=InProgress", headers=site.bearer("viewer"))
    assert "Content-Length" not in by_api.headers
    assert by_api.data == by_page.data
    by_command = run_command(environment, "export", "documents", "--status", "in progress")
    assert by_command.stdout.splitlines() == by_page.text.splitlines()
    lines = run_command(environment, "export", "events", "--format", "jsonl", "--type", "sent").stdout
    assert [json.loads(line)["title"] for line in lines.splitlines()][::-1] == titles
    assert site.admin.get("/exports/events.jsonl?type=Sent").text == lines
    assert site.client.get("/api/v1/exports/events?type=Sent&format=jsonl", headers=site.bearer()).text == lines


@on("sqlite")
def test_a_completed_documents_files_are_passed_on_to_support(boldsign, open_site):
    documents = {one.status: one for one in boldsign.account.add_old_documents(40) if not one.deleted}
    site = open_site(**boldsign.settings)
    support = site.visitor("support")
    for status in ("Completed", "Expired"):
        support.act("/reconciliation/fetch", document_id=documents[status].id)
    for which in ("signed", "audit"):
        reply = support.get(f"/files/{which}/{documents['Completed'].id}")
        assert (reply.mimetype, reply.data[:5]) == ("application/pdf", b"%PDF-")
    assert boldsign.calls()[-2:] == ["download", "downloadAuditLog"]
    assert support.get(f"/files/signed/{documents['Expired'].id}").status_code == 400
    assert site.visitor("viewer").get(f"/files/signed/{documents['Completed'].id}").status_code == 403
    boldsign.api.fail_next(404, endpoint="download")
    assert "no such file" in support.get(f"/files/signed/{documents['Completed'].id}").text


def test_a_summary_says_when_our_record_may_be_incomplete(site):
    site.deliver(event(), event("Completed", documentId="gaps", status="Completed", signerDetails=[signed()]))
    assert site.api("documents/gaps")["summary"].endswith("incomplete: some of its events have not reached us.")
    assert "incomplete" not in site.api("documents/lease")["summary"]
    site.post(event("Signed"), "wrong")
    assert site.api("documents/lease")["summary"].endswith("incomplete: deliveries from BoldSign are failing.")
