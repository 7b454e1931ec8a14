import json
import random
from datetime import timedelta

import pytest
import time_machine

from app.core.store.transactions import write_transaction
from app.operations import onboarding
from app.receiving import quarantine
from app.receiving.request import WebhookRequest
from app.receiving.rules.rejections import MAX_BODY, SECRET_HEADER, Cause
from tests.support.bodies import SECRET, event, payload, signed_headers
from tests.support.marks import on
from tests.support.site import WEBHOOK, now

BOLDSIGN = "34.141.138.53"


def logged(site, *fields):
    return [tuple(row[field] for field in fields) for row in reversed(site.items("rejections"))]


def test_each_rejection_is_graded_by_its_evidence(site):
    site.deliver(event())
    value = site.call(onboarding.checklist, 1).header_value
    assert value in site.admin.text("/setup")
    site.post(b"junk 1", None, headers={SECRET_HEADER: value})
    site.post(b"junk 2", None, headers={SECRET_HEADER: value}, path="/webhooks/mistyped")
    site.post(b"junk 3", None, address=BOLDSIGN)
    site.post(event(), "wrong")
    site.post(event(documentId="unheard-of"), None)
    site.post(b"junk 4", "wrong")
    site.post(b"junk 5", None, headers={SECRET_HEADER: "guess"})
    assert logged(site, "evidence") == [("confirmed",)] * 4 + [("plausible",)] + [("noise",)] * 2
    assert value not in str(site.sql("SELECT headers FROM rejections"))


def test_an_altered_body_or_a_swapped_secret_is_named_and_never_stored(site):
    site.admin.act("/settings/webhooks", name="sandbox")
    site.admin.act("/settings/webhooks/2/secrets", secret="theirs")
    body = json.dumps(payload(), indent=2).encode()
    for altered in (
        body + b"\n",
        b"\xef\xbb\xbf" + body,
        body.replace(b"\n", b"\r\n"),
        json.dumps(json.loads(body)).encode(),
    ):
        assert site.post(altered, None, headers=signed_headers(body)) == 401
    site.post(body, "theirs")
    site.tick("recovery")
    assert logged(site, "cause") == [("body_altered",)] * 4 + [("other_webhooks_secret",)]
    assert "the webhook “sandbox”" in site.admin.text("/rejections/5")
    assert site.items("events") == []


def test_a_secret_from_the_environment_recovers_what_it_verifies_and_no_forgery(site, open_site):
    genuine = event(event_id="one")
    site.post(genuine, "new")
    site.post(event(event_id="one", messageTitle="Forged"), "guess")
    assert "probably pasted wrongly" in site.admin.text("/rejections")
    assert "verifies 1 of 2" in site.admin.act("/settings/webhooks/1/secrets", secret="new", **{"try": "1"})
    open_site(BOLDSIGN_WEBHOOK_SECRET="new").tick("recovery")
    assert logged(site, "recovered") == [(True,), (False,)]
    assert site.client.get("/api/v1/events/one/body", headers=site.bearer()).data == genuine


@pytest.mark.parametrize(
    ("guard", "cause"),
    [({"max_age_minutes": "5"}, "too_old"), ({"boldsign_addresses_only": "on"}, "address_not_allowed")],
)
def test_what_a_guard_refuses_is_recovered_only_when_it_is_switched_off(site, guard, cause):
    site.admin.act("/settings/webhooks/1/guards", **guard)
    site.post(event(), "new")
    assert "still refuses 1" in site.admin.act("/settings/webhooks/1/secrets", secret="new", **{"try": "1"})
    site.admin.act("/settings/webhooks/1/secrets", secret="new")
    assert logged(site, "cause", "recovered") == [(cause, False)]
    assert "Recovered 1 held delivery" in site.admin.act("/settings/webhooks/1/guards")


def test_the_log_is_grouped_and_filtered_with_noise_folded_away(site):
    for body in (event(), event()):
        site.post(body, "wrong")
    site.post(event(environment="Test"), None)
    site.post(b"junk", None)
    admin, rows = site.admin, "section.card td.lead"
    assert admin.texts("/rejections", ".causes h2") == ["No signature", "Wrong secret"]
    assert admin.texts("/rejections", "details:not([open]) td.lead") == ["No signature"]
    assert admin.texts("/rejections?cause=wrong_secret", rows) == ["Wrong secret"] * 2
    assert admin.texts("/rejections?environment=test", rows) == admin.texts("/rejections?evidence=noise", rows)
    assert "No rejections match" in admin.text("/rejections?webhook=9")


def test_dismissing_clears_health_and_covers_retries_but_not_what_came_later(site):
    bodies = [event(), event(), event()]
    for body in bodies:
        site.post(body, "wrong", address=BOLDSIGN)
    assert "Dismissed 2 rejections" in site.admin.act("/rejections/2/dismiss", group="confirmed")
    assert site.items("webhooks")[0]["state"] == "failing"
    site.admin.act("/rejections/3/dismiss")
    site.post(bodies[0], "wrong", address=BOLDSIGN, at=1)
    assert logged(site, "evidence") == [("noise",)] * 4
    assert site.items("webhooks")[0]["state"] == "unknown"


def test_dismissing_a_group_keeps_what_is_known_to_be_from_boldsign(site, monkeypatch):
    monkeypatch.setattr(quarantine, "NOISE_SAMPLES", 2)
    real, forged = event(event_id="one"), event(event_id="one", messageTitle="Other")
    site.post(real, "rolled", address=BOLDSIGN)
    site.post(forged, "a guess")
    assert site.admin.texts("/rejections", ".causes .action button") == ["Dismiss 1 unconfirmed"]
    for path, fields in (("/rejections/2/dismiss", {"group": "all"}), ("/rejections/2/dismiss", {})):
        site.admin.act(path, **fields)
    site.post(real, "rolled", address=BOLDSIGN, at=1)
    assert logged(site, "evidence") == [("confirmed",), ("noise",), ("confirmed",)]
    assert site.items("webhooks")[0]["state"] == "failing"

    site.admin.act("/rejections/3/dismiss")
    for number in range(5):
        site.post(b"junk %d" % number, None)
    assert "Recovered 2 held" in site.admin.act("/settings/webhooks/1/secrets", secret="rolled")


def test_a_dismissed_delivery_counts_again_once_it_is_confirmed(site):
    site.post(body := event(), "rolled")
    site.admin.act("/rejections/1/dismiss")
    site.post(body, "rolled", address=BOLDSIGN)
    assert logged(site, "evidence") == [("confirmed",)]


@on("sqlite")
def test_fifty_held_deliveries_outlast_a_flood_of_the_largest_bodies(site):
    for _ in range(50):
        site.post(event(), "rolled")
    for number in range(27):
        assert site.post(b"%d" % number + bytes(MAX_BODY - 2), "a guess") == 401
    assert "Recovered 50 held" in site.admin.act("/settings/webhooks/1/secrets", secret="rolled")


@pytest.mark.parametrize("seed", range(4))
def test_no_flood_displaces_what_was_held_before_it_or_keeps_the_latest_out(site, monkeypatch, seed):
    monkeypatch.setattr(quarantine, "MAX_HELD_BYTES", 150_000)
    monkeypatch.setattr(quarantine, "LATEST_KEPT", 5)
    dice = random.Random(seed)
    real = [event(documentId=f"real {number}") for number in range(12)]
    for number, body in enumerate(real[:10]):
        site.post(body, "rolled", address=BOLDSIGN if number % 2 else "192.0.2.1")
    for number in range(80):
        padding = "x" * dice.choice([0, 5000, 20_000, 60_000])
        site.post(dice.choice([event(padding=padding), f"{number}{padding}".encode()]), "a guess")
        if number == 40:
            site.post(real[10], "rolled", address=BOLDSIGN)
    site.post(real[11], "rolled")
    assert site.sql("SELECT sum(held_bytes) FROM rejections")[0][0] <= 150_000
    assert "Recovered 12 held" in site.admin.act("/settings/webhooks/1/secrets", secret="rolled")


@on("sqlite")
def test_twenty_thousand_unsigned_bodies_stay_within_the_cap_and_page_nobody(site):
    site.post(event(event_id="real"), "rolled")
    # In batches behind the receiver, as a gigabyte over HTTP takes half a minute.
    for first in range(0, 20_000, 1000):
        bodies = (b"%d" % number + b"x" * 50_000 for number in range(first, first + 1000))
        posts = (WebhookRequest(WEBHOOK, body, len(body), "", "", "", "192.0.2.1", now()) for body in bodies)
        with site.app.app_context(), write_transaction() as session:
            quarantine.hold(
                session, [quarantine.rejected_request(post, None, Cause.MISSING_SIGNATURE, ()) for post in posts]
            )
    [(rows, size)] = site.sql("SELECT count(*), sum(length(body)) FROM held_bodies")
    assert (rows, size < 1001 * 2048) == (1001, True)
    assert "20,000 requests" in site.admin.text("/rejections")
    with time_machine.travel(now() + timedelta(hours=1)):
        site.tick("incidents")
    assert site.items("incidents") == []
    assert "Recovered 1 held" in site.admin.act("/settings/webhooks/1/secrets", secret="rolled")


@time_machine.travel(now(), tick=False)
def test_a_secret_shows_when_it_last_verified_and_can_be_retired(site):
    site.admin.act("/settings/webhooks/1/secrets", secret="old")
    site.deliver(event(), secret="old")
    assert site.admin.texts("/settings/webhooks/1", '[data-label="Last verified"]') == ["Never", "just now"]
    site.admin.act("/settings/webhooks/1/secrets/1/retire")
    assert [site.post(event(), secret) for secret in ("old", SECRET)] == [401, 200]
