"""tests/rules fuzzes the readers alone. These go in by the receiver, through the database and out to the pages."""

import json
import uuid
from urllib.parse import quote

from hypothesis import given, settings
from hypothesis import strategies as st

from app.boldsign.event_types import EVENT_TYPES
from app.simulator.bulk import event_bodies
from tests.support.bodies import event, signed_headers
from tests.support.damage import damaged
from tests.support.scale import quickly_on, scaled

PAYLOADS = list({one["event"]["eventType"]: one for one in map(json.loads, event_bodies(1500))}.values())
# What a WSGI server can hand over.
HEADER = st.text(st.characters(max_codepoint=255, exclude_characters="\r\n"))


def test_a_mangled_signature_header_verifies_or_is_refused_and_shown(site):
    body = event()
    genuine = signed_headers(body)["X-BoldSign-Signature"]
    timestamp, digest = genuine.removeprefix("t=").split(", s0=")
    cut = st.integers(0, len(genuine))

    @settings(max_examples=scaled(30, 600))
    @given(cut, cut, HEADER | st.sampled_from([",", "=", "t=", ", s1=", "9" * 5000, "²"]), HEADER)
    def check(start, end, insert, other):
        header = genuine[:start] + insert + genuine[end:]
        status = site.post(body, None, headers={"X-BoldSign-Signature": header, "User-Agent": other})
        assert status == 401 or (status == 200 and timestamp in header and digest in header.lower())

    check()
    site.tick("recovery", "incidents")
    for refused in site.items("rejections"):
        assert site.admin.get(f"/rejections/{refused['id']}").status_code == 200


@quickly_on("postgresql")
def test_a_damaged_event_is_kept_and_its_pages_open(site):
    @settings(max_examples=scaled(30, 600))
    @given(st.sampled_from(PAYLOADS).flatmap(damaged), st.none() | st.sampled_from(list(EVENT_TYPES)))
    def check(payload, kind):
        if isinstance(payload["event"], dict):
            payload["event"] |= {"id": str(uuid.uuid4()), **({"eventType": kind} if kind else {})}
        site.deliver(json.dumps(payload).encode())
        [stored] = site.api("events", limit=1)["items"]
        pages = [f"/events/{stored['id']}", "/"]
        if document_id := stored["document_id"]:
            pages.append(f"/documents/{quote(document_id, safe='')}")
        for page in pages:
            assert site.admin.get(page, follow_redirects=True).status_code in (200, 404), page

    check()
    for page in ("/documents", "/overview", "/wall", "/alerts"):
        assert site.admin.get(page).status_code == 200, page
