from selectolax.lexbor import LexborHTMLParser

from app.receiving import webhooks
from tests.support.bodies import SECRET, T0, event, signed, signer
from tests.support.marks import on


def ids_in(markup):
    return [row.attributes["data-event-id"] for row in LexborHTMLParser(markup).css(".feed-row")]


def poll_url(markup):
    return LexborHTMLParser(markup).css_first("[data-poll=pausable]").attributes["hx-get"]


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
    reply = site.admin.get(url)
    assert reply.headers["HX-Retarget"] == "#feed"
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
    def poll(visitor):
        return visitor.get("/feed?after=0&showing=Live.Live", headers={"HX-Request": "true"}).text

    admin, viewer = site.admin, site.visitor("viewer")
    site.deliver(event())
    assert poll(admin).count("feed-row") == 1
    site.deliver(*(event() for _ in range(30)))
    assert [poll(one).count("feed-row") for one in (admin, viewer)] == [31, 31]
    assert ["/events/" in poll(one) for one in (admin, viewer)] == [True, False]
