from selectolax.lexbor import LexborHTMLParser

from app.receiving import webhooks
from tests.support.bodies import SECRET, T0, event, signed, signer
from tests.support.marks import on


def ids_in(markup):
    return [row.attributes["data-event-id"] for row in LexborHTMLParser(markup).css(".feed-row")]


def poll_url(markup):
    return LexborHTMLParser(markup).css_first("#feed").attributes["data-poll"]


def poll(site, url):
    """As a browser asks, which is what the fragment cache answers."""
    return site.admin.get(url, headers={"HX-Request": "true"})


def test_polling_gives_each_new_event_once_and_204_otherwise(site):
    site.deliver(event(event_id="old"))
    url = poll_url(site.admin.get("/").text)
    assert site.admin.get(url).status_code == 204
    site.deliver(event(event_id="a"), event(event_id="old"), event(event_id="b"))
    news = site.admin.get(url).text
    assert ids_in(news) == ["b", "a"]
    assert site.admin.get(poll_url(news)).status_code == 204


def test_a_burst_replaces_the_list_and_older_pages_hold_the_rest(site):
    site.deliver(event(event_id="0"))
    url = poll_url(site.admin.get("/").text)
    site.deliver(*(event(event_id=str(number), documentId=str(number)) for number in range(1, 230)))
    reply = poll(site, url)
    assert "data-prepend-to" not in reply.text
    older = site.admin.get(LexborHTMLParser(reply.text).css_first("#older").attributes["href"]).text
    assert ids_in(reply.text) + ids_in(older) == [str(number) for number in range(230)][::-1]


def test_filters_narrow_the_feed(site):
    other = site.call(webhooks.add, "other")
    site.call(webhooks.add_secret, other.id, SECRET)
    shared = event("Signed", event_id="signed")
    site.deliver(event(event_id="sent"), shared, event("SendFailed", event_id="failed"))
    site.deliver(event(event_id="test", environment="Test"), event("Odd", event_id="odd"), shared, path=other.path)
    expected = {
        "": ["odd", "failed", "signed", "sent"],
        "environment=test": ["test"],
        "environment=all&type=Sent": ["test", "sent"],
        "group=signing": ["signed", "sent"],
        "group=other": ["odd"],
        "group=problems&type=Sent": [],
        f"webhook={other.id}": ["odd", "signed"],
    }
    assert {query: ids_in(site.admin.get(f"/?{query}").text) for query in expected} == expected


def test_a_feed_filtered_to_a_webhook_gains_an_event_that_another_delivered_first(site):
    other = site.call(webhooks.add, "other")
    site.call(webhooks.add_secret, other.id, SECRET)
    site.deliver(event(event_id="before"), path=other.path)
    url, shared = poll_url(site.admin.get(f"/?webhook={other.id}").text), event(event_id="shared")
    site.deliver(shared)
    assert ids_in(nothing := poll(site, url).text) == []
    site.deliver(shared, path=other.path)
    assert ids_in(redrawn := poll(site, poll_url(nothing)).text) == ["shared", "before"]
    assert poll(site, poll_url(redrawn)).status_code == 204


def test_the_first_live_event_redraws_a_feed_that_showed_test_events(site):
    site.deliver(event(event_id="test", environment="Test"))
    url = poll_url(site.admin.get("/").text)
    site.deliver(event(event_id="live", documentId="real"))
    redrawn = poll(site, url).text
    assert (ids_in(redrawn), "data-prepend-to" in redrawn) == (["live"], False)


def test_where_only_test_data_exists_it_is_shown_and_labelled(site):
    site.deliver(event(environment="Test"))
    assert site.admin.texts("/", ".feed-row .tag") == site.admin.texts("/documents", "td .tag") == ["Test"]


def test_the_feed_names_a_signer_that_only_the_earlier_events_reveal(site):
    site.deliver(
        event("Signed", signerDetails=[signer(), signed(2)]),
        event("Signed", at=T0 + 5, signerDetails=[signed(), signed(2)]),
    )
    assert site.admin.texts("/", ".feed-text") == ["Signer 1 signed", "Signer 2 signed"]


@on("sqlite")
def test_tabs_share_a_rush_of_rows_but_never_across_roles(site):
    def rows(visitor):
        return visitor.get("/feed/rows?seen=0_0_1", headers={"HX-Request": "true"}).text

    admin, viewer = site.admin, site.visitor("viewer")
    site.deliver(event())
    assert rows(admin).count("feed-row") == 1
    site.deliver(*(event() for _ in range(30)))
    assert [rows(one).count("feed-row") for one in (admin, viewer)] == [31, 31]
    assert ["/events/" in rows(one) for one in (admin, viewer)] == [True, False]
