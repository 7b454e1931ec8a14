import json
import logging
import time

import pytest
from selectolax.lexbor import LexborHTMLParser

from app.boldsign.addresses import BOLDSIGN_ADDRESSES
from app.receiving import webhooks
from tests.support.bodies import SECRET, T0, event, payload, signed_headers
from tests.support.marks import on
from tests.support.site import WEBHOOK

VERIFY = {"X-BoldSign-Event": "Verification"}


def stored_body(site, event_id):
    return site.client.get(f"/api/v1/events/{event_id}/body", headers=site.bearer()).data


def causes(site):
    return [rejection["cause"] for rejection in site.items("rejections")]


def test_a_verified_delivery_is_stored_byte_for_byte_before_the_answer(site):
    body = b"\xef\xbb\xbf" + event(event_id="one") + b"\r\n"
    assert site.post(body, headers={"Content-Type": "application/x-www-form-urlencoded"}) == 200
    [stored] = site.items("events")
    assert (stored["id"], stored["type"], stored["document_id"]) == ("one", "Sent", "lease")
    assert stored["created_at"] == "2026-09-21T14:13:20Z"
    assert stored_body(site, "one") == body


def test_an_event_delivered_twice_appears_once_on_the_timeline(site):
    body = event("Signed")
    site.deliver(body, body)
    assert site.timeline() == ["Signed"]
    assert [stored["deliveries"] for stored in site.items("events")] == [2]


def test_either_signature_verifies_under_any_secret(open_site):
    site = open_site(BOLDSIGN_WEBHOOK_SECRET=" first , second\n")
    assert site.post(event(), "second") == 200
    assert site.post(event(event_id="rolled"), "brand new", old_secret="first") == 200
    assert "outgoing secret (s1)" in site.admin.text("/events/rolled")


ODD_BODIES = [
    b"null",
    b"[1]",
    b"{}",
    b"{",
    b"",
    b"[" * 100_000,
    b'{"event": {"id": 7, "created": "soon", "eventType": ["Sent"]}}',
    event("SomethingNew", status="OnHold"),
    event(event_id="x" * 5000, documentId="y" * 5000),
    event(event_id="a/b?c#d", documentId="e/f g"),
    json.dumps(payload() | {"data": None}).encode(),
    json.dumps(payload("Signed") | {"context": {"actor": None}}).encode(),
    event("Signed", signerDetails=None),
    event(messageTitle="half an emoji \ud83d", createdDate=10**30),
]


def test_any_signed_body_is_kept_and_every_page_renders(site):
    site.deliver(*ODD_BODIES)
    stored = site.items("events")[::-1]
    assert site.items("rejections") == []
    assert len(stored) == len(ODD_BODIES)
    links = [link.attributes["href"] for path in ("/", "/documents") for link in links_on(site, path)]
    assert len(set(links)) > len(ODD_BODIES)
    for link in links:
        assert site.admin.get(link).status_code == 200, link
    downloads = [site.admin.get(f"{link}/body").data for link in links if link.startswith("/events/")]
    assert downloads[::-1] == ODD_BODIES


def links_on(site, path):
    return LexborHTMLParser(site.admin.get(path).text).css(".feed a, td a")


def test_an_unknown_type_and_status_are_shown_under_their_own_names(site):
    site.deliver(event("SomethingNew", status="OnHold"))
    assert site.timeline() == ["SomethingNew"]
    assert site.api("documents/lease")["status"] == "OnHold"
    assert "BoldSign reported “SomethingNew”" in site.admin.text("/")
    assert len(site.items("events", type="somethingnew")) == 1


def test_a_body_without_an_id_is_one_event_however_often_it_comes(site):
    site.deliver(b"{", b"{")
    assert [(stored["type"], stored["deliveries"]) for stored in site.items("events")] == [("Unreadable", 2)]


@pytest.mark.parametrize("escaped", [False, True])
def test_a_title_in_any_script_verifies_displays_and_is_found(site, escaped):
    site.deliver(json.dumps(payload(messageTitle="Zoë 契約 🖋"), ensure_ascii=escaped).encode())
    assert site.admin.texts("/documents/lease", "h1") == ["Zoë 契約 🖋"]
    for query in ("Zoë", "契約", "🖋", "Zoë 契約 🖋"):
        assert [found["id"] for found in site.items("documents", q=query)] == ["lease"]


@pytest.mark.parametrize("title", [b"caf\x82", b"caf\\u0000"])
def test_bytes_that_are_not_text_cost_only_themselves(site, title):
    body = event(event_id="odd", messageTitle="TITLE").replace(b"TITLE", title)
    site.deliver(body)
    assert stored_body(site, "odd") == body
    assert site.api("documents/lease")["title"] == "caf\ufffd"


@pytest.mark.parametrize("secret", ["", "  ", ",", '""'])
def test_without_a_secret_nothing_verifies_but_verify_gets_its_200(open_site, secret):
    site = open_site(BOLDSIGN_WEBHOOK_SECRET=secret)
    assert site.post(event(), "") == 500
    assert site.post(b"{}", None, headers=VERIFY) == 200
    assert causes(site) == ["no_secret"]
    assert site.items("events") == []


def test_the_verification_header_never_gets_a_body_stored(site):
    assert site.post(event(), headers=VERIFY) == site.post(event(), "forged", headers=VERIFY) == 200
    site.tick("deferred writes")
    assert site.items("events") == site.items("rejections") == []
    assert site.call(webhooks.default).verify_clicked_at is not None


def test_a_bad_signature_gets_401_with_its_cause(site):
    cases = {
        None: "missing_signature",
        "": "missing_signature",
        "t=": "malformed_signature",
        "t=x, s0=1": "malformed_signature",
        f"t=1, s0={'é' * 64}": "malformed_signature",
        f"t={'9' * 5000}, s0={'a' * 64}": "malformed_signature",
        f"t=1, s0={'a' * 64}": "wrong_secret",
    }
    for header in cases:
        assert site.post(event(), None, headers={} if header is None else {"X-BoldSign-Signature": header}) == 401
    assert causes(site)[::-1] == list(cases.values())
    assert site.items("events") == []


def test_a_signature_35_hours_old_is_accepted(site):
    assert site.post(event(), at=int(time.time()) - 35 * 3600) == 200


def test_a_body_over_10_mib_gets_413_and_one_at_the_limit_is_stored(site):
    at_limit = event().ljust(10 * 1024 * 1024)
    assert site.post(at_limit + b" ") == 413
    assert site.post(at_limit) == 200
    assert causes(site) == ["too_large"]
    assert site.sql("SELECT length(body) FROM held_bodies") == [(0,)]


def test_an_unknown_path_gets_404_even_for_verify(site):
    assert site.post(event(), path=f"{WEBHOOK}/typo") == 404
    assert site.post(b"{}", path="/webhooks/boldsing", headers=VERIFY) == 404
    assert [(r["webhook"], r["cause"]) for r in site.items("rejections")] == [("default", "unknown_url")] * 2


@on("sqlite")
def test_stray_slashes_are_the_same_address_and_never_a_redirect(site):
    assert [site.post(event(), path=path) for path in (f"{WEBHOOK}/", "/webhooks//boldsign")] == [200, 200]
    assert site.client.get(WEBHOOK).status_code == 405


def test_each_webhook_has_its_own_url_and_secrets(site):
    sandbox = site.call(webhooks.add, "sandbox")
    site.admin.act(f"/settings/webhooks/{sandbox.id}/secrets", secret="  pasted secret\r\n")
    assert site.post(event(), "pasted secret", path=sandbox.path) == 200
    assert site.post(event(), SECRET, path=sandbox.path) == 401
    assert site.post(event(), "pasted secret") == 401


def test_a_retired_secret_or_webhook_stops_verifying(site):
    sandbox = site.call(webhooks.add, "sandbox")
    settings = f"/settings/webhooks/{sandbox.id}"
    for secret in ("old", "new"):
        site.admin.act(f"{settings}/secrets", secret=secret)
    site.admin.act(f"{settings}/secrets/1/retire")
    assert [site.post(event(), secret, path=sandbox.path) for secret in ("old", "new")] == [401, 200]
    site.admin.act(f"{settings}/retire")
    assert site.post(event(), "new", path=sandbox.path) == 404
    site.admin.act(f"{settings}/restore")
    assert site.post(event(), "new", path=sandbox.path) == 200


def test_a_secret_is_never_stored_in_the_clear_shown_or_logged(site, caplog):
    caplog.set_level(logging.DEBUG)
    site.admin.act("/settings/webhooks/1/secrets", secret="very-secret-value")
    site.deliver(event(event_id="one"), secret="very-secret-value")
    pages = [site.admin.get(path).text for path in ("/settings/webhooks/1", "/setup", "/events/one")]
    everything = (
        f"{site.sql('SELECT * FROM webhook_secrets')}{site.sql('SELECT * FROM deliveries')}{pages}{caplog.text}"
    )
    assert "very-secret-value" not in everything
    assert SECRET not in everything


def test_the_age_guard_holds_what_it_refuses_until_it_is_switched_off(site):
    site.admin.act("/settings/webhooks/1/guards", max_age_minutes=" 5 ")
    assert site.post(event(), at=int(time.time())) == 200
    assert site.post(event(), at=T0) == 401
    site.tick("recovery")
    assert (causes(site), len(site.items("events"))) == (["too_old"], 1)
    assert "Recovered 1 held delivery" in site.admin.act("/settings/webhooks/1/guards", max_age_minutes="")


def test_the_address_guard_believes_no_forwarded_header_by_default(site):
    site.admin.act("/settings/webhooks/1/guards", boldsign_addresses_only="on")
    assert site.post(event(), address=BOLDSIGN_ADDRESSES[1]) == 200
    assert site.post(event(), address=f"::ffff:{BOLDSIGN_ADDRESSES[0]}") == 200
    assert site.post(event(), headers={"X-Forwarded-For": BOLDSIGN_ADDRESSES[0]}) == 401
    assert causes(site) == ["address_not_allowed"]


@pytest.mark.parametrize(
    ("proxies", "forwarded", "believed"),
    [
        (0, "203.0.113.5:4711", "192.0.2.1"),
        (0, "unknown", "192.0.2.1"),
        (1, "203.0.113.5:4711", "203.0.113.5"),
        (1, "198.51.100.9, [2001:db8::1]:443", "2001:db8::1"),
        (1, "unknown", None),
        (2, "198.51.100.9, 203.0.113.5, 192.0.2.7", "203.0.113.5"),
    ],
)
def test_a_forwarded_address_is_believed_only_behind_a_configured_proxy(open_site, proxies, forwarded, believed):
    site = open_site(SIGNWATCH_TRUSTED_PROXIES=proxies)
    assert site.post(event(), headers={"X-Forwarded-For": forwarded}) == 200
    assert site.sql("SELECT address FROM deliveries") == [(believed,)]


def test_a_failed_commit_gets_503_and_counts_against_health_once_it_can_be_written(site):
    site.deliver(event())
    site.sql("ALTER TABLE deliveries RENAME TO deliveries_away")
    body = event()
    assert site.post(body) == 503
    site.sql("ALTER TABLE deliveries_away RENAME TO deliveries")
    site.tick("deferred writes")
    assert len(site.items("events")) == 1
    assert site.items("webhooks")[0]["state"] == "failing"
    assert site.post(body) == 200
    assert site.items("webhooks")[0]["state"] == "receiving"


def test_a_body_cut_short_is_not_called_a_bad_signature(site):
    body = event()
    short = {"CONTENT_LENGTH": str(len(body) + 1)}
    assert (
        site.client.post(WEBHOOK, data=body, headers=signed_headers(body), environ_overrides=short).status_code == 400
    )
    assert causes(site) == []
