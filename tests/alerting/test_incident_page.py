import re

from selectolax.lexbor import LexborHTMLParser

from app.simulator.clock import MINUTE
from tests.support.bodies import event
from tests.support.marks import on


def test_it_leads_with_the_loss_the_cause_and_the_fix_and_names_the_documents(watched):
    watched.fail()
    text = watched.site.admin.text("/alerts/1")
    order = (
        "1 event has not been stored",
        "Wrong secret.",
        "What to do:",
        "disables this webhook in",
        "Lease Rejected: Viewed",
    )
    assert [text.index(words) for words in order] == sorted(text.index(words) for words in order)


@on("sqlite")
def test_every_time_on_it_can_be_shown_in_the_readers_zone(watched):
    watched.fail()
    page = LexborHTMLParser(watched.site.admin.get("/alerts/1").text)
    assert "It worked until Mon 2 Mar 2026, 09:00 UTC" in page.text()
    page.strip_tags(["time"])
    assert "UTC" not in page.text()


def test_its_chronology_can_be_copied_as_markdown(watched):
    site = watched.site
    site.sql("UPDATE webhooks SET name = '[a](b)'")
    watched.fail()
    watched.wait(MINUTE)
    site.admin.act("/alerts/1/acknowledge")
    watched.wait(MINUTE)
    site.admin.act("/settings/webhooks/1/secrets", secret="rolled")
    watched.wait(MINUTE)
    watched.succeed()
    page = LexborHTMLParser(site.admin.get("/alerts/1").text)
    heading, _, outcome, lines = page.css_first(".incident [data-copy]").attributes["data-copy"].split("\n\n")
    assert heading == r"## Deliveries are failing: webhook “\[a\](b)”"
    assert outcome == "A delivery verified, and BoldSign got its 200. The affected event is stored."
    assert re.findall(r"^- Mon 2 Mar 2026, (.*)", lines, re.MULTILINE) == [
        "09:00 UTC: First failure",
        "09:06 UTC: Incident opened: Wrong secret",
        "09:06 UTC: Warning sent to JSON (environment, 1)",
        "09:07 UTC: Acknowledged by admin@example.com",
        "09:08 UTC: Fixed by admin@example.com: the held deliveries were recovered",
        "09:09 UTC: Resolved",
        "09:09 UTC: Ending sent to JSON (environment, 1)",
    ]


@on("sqlite")
def test_with_no_channel_the_banner_says_that_nobody_will_be_told(site):
    site.post(event(), "rolled", address="35.243.182.124")
    assert "nobody will be told" in site.admin.texts("/documents", "#health-banner")[0]
