from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st
from selectolax.lexbor import LexborHTMLParser

from app.core.rules.periods import parse_date_bound
from app.web.formatting import date_input
from tests.support.bodies import event
from tests.support.marks import on
from tests.support.server import run_command
from tests.support.site import text_of


@on("sqlite")
def test_a_page_names_a_bad_filter_and_offers_itself_without_it(site):
    for path, name in (
        *(("/", name) for name in ("group", "webhook", "environment", "period", "cursor")),
        *(("/documents", name) for name in ("attention", "viewed", "date", "since", "environment")),
        *(("/rejections", name) for name in ("cause", "evidence", "webhook", "environment")),
        ("/settings/audit-log", "action"),
        ("/templates", "environment"),
        ("/wall", "environment"),
        ("/setup", "webhook"),
        ("/exports/events.csv", "group"),
    ):
        reply = site.admin.get(path, query_string={name: "<odd>"})
        link = LexborHTMLParser(reply.text).css_first("main li a")
        assert (reply.status_code, link.text(), link.attributes["href"]) == (400, f"Remove {name} “<odd>”", path)


@on("sqlite")
def test_a_filter_that_applies_shows_however_it_was_spelled(site):
    for address, shown in (
        ("/?type=Unheard&webhook=99&group=+SIGNING", ["Signing", "Unheard", "99"]),
        ("/documents?status=odd&attention=BOUNCED%0A&date=created", ["odd", "Bounced"]),
        ("/rejections?environment=all&webhook=01", ["default"]),
    ):
        assert site.admin.texts(address, "option[selected]") == shown
    assert "Document lease only" in site.admin.text("/?document_id=lease")
    inputs = LexborHTMLParser(site.admin.get("/documents?since=2026/3/1&until=2026-03-02 10:30").text)
    assert [one.attributes["value"] for one in inputs.css("[type^=date]")] == ["2026-03-01", "2026-03-02T10:30"]


@given(
    st.datetimes(datetime(1000, 1, 3), datetime(9998, 12, 29)),  # noqa: DTZ001
    st.sampled_from(["%Y/%m/%d", "%Y-%m-%dT%H:%M", "%Y-%m-%d %H:%M:%S"]),
    st.sampled_from([UTC, ZoneInfo("Pacific/Kiritimati"), ZoneInfo("America/Santiago")]),
    st.booleans(),
)
def test_a_date_field_submits_the_bound_that_it_was_filled_from(moment, spelling, zone, is_end):
    bound = parse_date_bound(moment.strftime(spelling), zone, is_end=is_end)
    assert parse_date_bound(date_input(bound, zone, is_end=is_end)[1], zone, is_end=is_end) == bound


@on("sqlite")
@pytest.mark.parametrize("zone", ["Asia/Tokyo", "America/Los_Angeles"])
def test_a_date_out_of_range_is_refused_by_name(open_site, zone):
    site = open_site(SIGNWATCH_TIME_ZONE=zone)
    for typed in ("9999-12-31T23:00Z", "9999-12-31", "0001-01-01T01:00Z", "0001-01-01"):
        for path in ("/documents", "/exports/documents.csv", "/api/v1/documents", "/api/v1/exports/documents"):
            for name in ("since", "until"):
                reply = site.admin.get(path, query_string={name: typed}, headers=site.bearer())
                assert (reply.status_code, "is out of range" in reply.text) == (400, True), (path, name, typed)
    assert site.admin.get("/documents?since=1000-01-01T00:00%2B23:59&until=9998-12-31").status_code == 200


@on("sqlite")
def test_a_command_and_a_replay_refuse_such_a_date_too(site, environment):
    done = run_command(environment, "export", "documents", "--until", "9999-12-31T23:00Z")
    assert (done.returncode > 0, done.stdout, "is out of range" in done.stderr) == (True, "", True)
    what = {"name": "app", "url": "https://app.example.com/hook"}
    assert site.client.post("/api/v1/destinations", json=what, headers=site.bearer()).status_code == 201
    reply = site.client.post("/api/v1/destinations/1/replay", json={"since": "0001-01-01"}, headers=site.bearer())
    assert (reply.status_code, "is out of range" in reply.text) == (400, True)


@on("sqlite")
def test_with_both_environments_the_figures_say_that_they_count_live(site):
    site.deliver(event())
    for path in ("/", "/wall"):
        pages = [text_of(site.admin.get(path + query).text)[0] for query in ("", "?environment=all")]
        assert ["count Live documents only" in page for page in pages] == [False, True]
