from datetime import timedelta

import time_machine
from selectolax.lexbor import LexborHTMLParser

from app.web.polling import assets_version
from tests.support.bodies import event
from tests.support.marks import on
from tests.support.site import now

pytestmark = on("sqlite")

POLL = {"HX-Request": "true", "X-Poll": assets_version()}


def test_every_page_polls_or_shows_its_age_and_every_poll_answers_with_its_region(site):
    site.deliver(event())
    rules = site.app.url_map.iter_rules()
    paths = [rule.rule for rule in rules if rule.endpoint.endswith((".page", ".wall")) and not rule.arguments]
    for path in (*paths, "/documents/lease", "/people/signer1@example.com", "/?cursor=9"):
        page = LexborHTMLParser(site.admin.get(path).text)
        assert len(page.css("#live-state, .loaded")) == 1, path
        for region in page.css("[data-poll]"):
            reply = site.admin.get(region.attributes["data-poll"], headers=POLL)
            assert reply.status_code == 204 or LexborHTMLParser(reply.text).css(f"#{region.id}[data-every]"), path


def test_a_poll_leaves_a_flashed_message_for_the_page_that_it_is_meant_for(site):
    site.admin.submit("/settings/time-zone", zone="Europe/Paris")
    assert site.admin.get("/alerts", headers=POLL).status_code == 200
    assert "Days now follow" in site.admin.text("/settings/time-zone")


def test_pages_say_when_stored_events_have_not_reached_them(site):
    def warnings():
        return [len(site.admin.texts(path, "[data-behind]")) for path in ("/banners", "/wall/board")]

    with time_machine.travel(now(), tick=False) as clock:
        site.post(event())
        assert warnings() == [0, 0]
        clock.shift(timedelta(seconds=11))
        assert warnings() == [1, 1]
        site.tick("timelines")
        assert warnings() == [0, 0]
