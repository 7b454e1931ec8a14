import json

import pytest

from tests.support.bodies import T0, event, signer
from tests.support.marks import on
from tests.support.server import run_command


def test_lists_page_newest_first_without_gaps(site):
    site.deliver(*(event(event_id=f"e{n}", documentId=f"d{n}", createdDate=T0 + n // 3) for n in range(10)))
    for _ in range(5):
        site.post(event(), "wrong")
    newest_first = range(9, -1, -1)
    assert [one["id"] for one in site.items("events", limit=3)] == [f"e{n}" for n in newest_first]
    assert [one["id"] for one in site.items("events", limit=3, type="Sent")] == [f"e{n}" for n in newest_first]
    for query in ("", "lease"):
        assert [one["id"] for one in site.items("documents", limit=2, q=query)] == [f"d{n}" for n in newest_first]
    assert [one["id"] for one in site.items("rejections", limit=2)] == [5, 4, 3, 2, 1]


def test_lists_hold_both_environments_unless_one_is_given(site):
    site.deliver(event(), event("Declined", environment="Test", documentId="trial"))
    assert [len(site.items(name)) for name in ("events", "documents")] == [2, 2]
    assert [one["document_id"] for one in site.items("events", environment="test")] == ["trial"]
    assert [one["id"] for one in site.items("documents", environment="Live")] == ["lease"]
    assert [one["id"] for one in site.items("documents", status="in progress")] == ["lease"]
    assert [one["type"] for one in site.items("events", document_id="trial")] == ["Declined"]
    assert site.items("events", document_id="\x00") == site.items("documents", status="\x00") == []


def test_a_filter_selects_the_same_on_the_page_in_the_api_and_by_command(site, environment):
    site.deliver(event(documentId="unopened", messageTitle="Unopened"), event())
    site.deliver(event("Viewed", at=T0 + 1, signerDetails=[signer(isViewed=True)]))
    assert [one["id"] for one in site.items("documents", viewed="yes")] == ["lease"]
    assert "Unopened" in site.admin.text("/documents")
    assert "Unopened" not in site.admin.text("/documents?viewed=yes")
    exported = run_command(environment, "export", "documents", "--viewed", "yes", "--format", "jsonl").stdout
    assert [json.loads(line)["id"] for line in exported.splitlines()] == ["lease"]
    assert [len(site.items("events", webhook=number)) for number in (1, 2)] == [3, 0]


@on("sqlite")
@pytest.mark.parametrize(
    "typed", [{"status": "in progress\n"}, {"environment": "ALL"}, {"sender": "The Sender <Sender@example.com>"}]
)
def test_a_filter_is_taken_as_people_type_it(site, typed):
    site.deliver(event())
    assert [one["id"] for one in site.items("documents", **typed)] == ["lease"]


@on("sqlite")
@pytest.mark.parametrize("field", ["timeout_seconds", "per_second", "retry_days"])
def test_a_destinations_numbers_are_checked_however_json_spells_them(site, listen, field):
    def add(value):
        wanted = {"name": "app", "url": listen().url, field: value}
        return site.client.post("/api/v1/destinations", json=wanted, headers=site.bearer()).status_code

    assert [add(value) for value in (-5.0, 1e6, 1.5, True, [1], 5.0)] == [400] * 5 + [201]


def test_a_document_has_its_summary_signers_and_timeline(site):
    site.deliver(event())
    document = site.api("documents/lease")
    assert document["summary"].startswith("Waiting for Signer 1, who has had it since 21 September")
    assert [(one["email"], one["status"]) for one in document["signers"]] == [("signer1@example.com", "NotCompleted")]
    [sent] = document["timeline"]
    assert (sent["at"], sent["actor_email"], sent["source"]) == (
        "2026-09-21T14:13:20Z",
        "sender@example.com",
        "webhook",
    )


@on("sqlite")
@pytest.mark.parametrize(
    ("path", "status", "named"),
    [
        ("events?limit=1001", 400, "limit"),
        ("events?environment=prod", 400, "environment"),
        ("documents?cursor=7", 400, "cursor"),
        ("documents/nope", 404, "no document"),
        ("nothing", 404, "nothing at this address"),
    ],
)
def test_a_mistake_gets_json_that_names_it(site, path, status, named):
    reply = site.client.get(f"/api/v1/{path}", headers=site.bearer())
    assert reply.status_code == status
    assert named in reply.json["error"]


@on("sqlite")
def test_the_description_covers_every_route(site):
    described = site.client.get("/api/v1/openapi.json").json
    served = {rule.rule for rule in site.app.url_map.iter_rules() if rule.endpoint.startswith("api.")}
    assert len(described["paths"]) == len(served)
    assert "deliveries" in str(described["components"]["schemas"])
