import logging

import pytest

from tests.support.bodies import event
from tests.support.boldsign import reconcile
from tests.support.marks import on
from tests.support.site import text_of

SETTINGS = "/settings/boldsign"
pytestmark = on("sqlite")


def test_a_key_saved_on_the_page_works_and_is_never_shown_stored_or_logged(boldsign, site, caplog):
    caplog.set_level(logging.DEBUG)
    url = boldsign.settings["BOLDSIGN_API_URL"]
    assert "cannot fill in lost events" in site.admin.text("/reconciliation")
    site.admin.act(
        SETTINGS, boldsign_api_key=f" {boldsign.api.key}\n", boldsign_environment="Live", boldsign_api_url=f"{url}/v1/"
    )
    site.admin.act(SETTINGS, boldsign_api_key="", boldsign_region="EU")
    assert "The key works" in site.admin.act(f"{SETTINGS}/test")
    site.admin.act("/reconciliation/runs")
    site.tick("reconciliation")
    assert "Finished" in site.admin.text("/reconciliation")
    assert boldsign.api.key not in f"{site.admin.get(SETTINGS).text}{site.sql('SELECT * FROM options')}{caplog.text}"
    assert (
        "Paste the API key again"
        in site.admin.submit(SETTINGS, boldsign_api_key="", boldsign_api_url=f"{url}/other").text
    )


@pytest.mark.parametrize(
    ("status", "body", "message"),
    [
        (401, "", "refused the API key"),
        (402, "{}", "subscription has lapsed"),
        (403, "null", "admin's key"),
        (429, "slow down", "rate limit"),
        (500, "<h1>", "status 500"),
        (200, "<html>", "not JSON"),
        (200, "{}", "not a list of documents"),
    ],
)
def test_each_failure_of_the_api_gets_its_own_plain_message(boldsign, open_site, status, body, message):
    site = open_site(**boldsign.settings)
    boldsign.api.fail_next(status, body=body)
    assert not reconcile(site).listed_all
    assert message in site.admin.text("/reconciliation")


def test_null_lists_and_unknown_values_are_tolerated(boldsign, open_site):
    site = open_site(**boldsign.settings)
    boldsign.api.fail_next(
        200, body='{"result": [7, {}, {"documentId": "odd", "status": "OnHold", "signerDetails": null}]}'
    )
    boldsign.api.fail_next(200, endpoint="behalfList", body='{"result": null, "pageDetails": null}')
    assert reconcile(site).stopped_because == ""
    assert [(one["id"], one["status"]) for one in site.items("documents")] == [("odd", "OnHold")]


@pytest.mark.parametrize(
    "name", ["BOLDSIGN_ENVIRONMENT", "BOLDSIGN_REGION", "BOLDSIGN_SCOPE", "BOLDSIGN_API_URL", "SIGNWATCH_API_BUDGET"]
)
def test_a_mistaken_setting_is_named_and_never_stops_the_receiver(boldsign, open_site, name):
    site = open_site(**boldsign.settings | {name: "nonsense"})
    assert site.post(event()) == 200
    assert name in site.admin.text("/reconciliation")
    assert f"Read-only: set by {name}" in site.admin.text(SETTINGS)


def test_looking_up_an_unknown_id_offers_to_fetch_it(boldsign, open_site):
    document = next(filter(boldsign.api.knows, boldsign.account.add_old_documents(5)))
    site = open_site(**boldsign.settings)
    for path in (f"/documents/{document.id}", f"/documents?q={document.id.upper()}"):
        assert "Fetch it from BoldSign" in text_of(site.admin.get(path).text, "main button")
    assert site.admin.submit("/reconciliation/fetch", document_id="nothing").status_code == 404
    site.admin.act("/reconciliation/fetch", document_id=document.id)
    assert "Checked against BoldSign just now. Refresh from BoldSign" in site.admin.text(f"/documents/{document.id}")
    assert [one["id"] for one in site.items("documents")] == [document.id]


def test_run_now_says_when_a_run_is_already_waiting_or_cannot_start(boldsign, open_site):
    site = open_site(**boldsign.settings)
    assert site.admin.act("/reconciliation/runs") == "A run is starting."
    assert "already waiting" in site.admin.act("/reconciliation/runs")
    boldsign.api.fail_next(429, retry_after=600)
    site.tick("reconciliation")
    assert "No run can start. BoldSign's rate limit" in site.admin.act("/reconciliation/runs")
