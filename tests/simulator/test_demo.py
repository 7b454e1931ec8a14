import json
import time
from contextlib import ExitStack
from types import SimpleNamespace

import httpx
import pytest
from boldsign.webhook_utility import BoldSignSignatureException, WebhookUtility
from werkzeug import Request, Response

from app.simulator.clock import DAY
from app.simulator.demo import Demo
from app.simulator.traffic import Traffic
from app.simulator.transport import serve
from tests.support.waiting import PATIENCE, eventually

HOME = "http://127.0.0.1/signwatch"


def verifies(headers, body):
    try:
        WebhookUtility.validate_signature(body.decode(), headers.get("X-BoldSign-Signature"), "secret", 15 * DAY)
    except (BoldSignSignatureException, ValueError):
        return False
    return True


@pytest.fixture
def start():
    """Starts a live demo in front of a receiver that checks signatures with the official SDK."""
    seen = SimpleNamespace(accepted=[], refused=[], rolls=[])

    @Request.application
    def receiver(request):
        good = verifies(request.headers, request.get_data())
        (seen.accepted if good else seen.refused).append(request.get_data())
        return Response(status=200 if good else 401)

    def build(event_gap=(60, 60)):
        url = stack.enter_context(serve(receiver))
        options = {"signwatch_url": HOME, "event_gap": event_gap}
        demo = Demo(url, "secret", "key", on_roll=lambda: seen.rolls.append(len(seen.refused)), **options)
        stack.enter_context(demo).go_live()
        return demo, stack.enter_context(httpx.Client(base_url=demo.url, timeout=PATIENCE, trust_env=False)), seen

    with ExitStack() as stack:
        yield build


def test_the_past_is_two_weeks_of_signed_deliveries_and_the_api_knows_older_documents():
    began = int(time.time())
    demo = Demo("http://127.0.0.1/hook", "secret", "key", signwatch_url=HOME)
    past = list(demo.past())
    times = [delivery.time for delivery in past]
    assert 1_300 < len(past) < 1_700
    assert times == sorted(times)
    assert began - 14 * DAY <= times[0] < times[-1] <= time.time()
    assert all(verifies(delivery.headers, delivery.body) for delivery in past)
    delivered = {json.loads(delivery.body)["data"].get("documentId") for delivery in past}
    assert len(demo.account.documents.keys() - delivered) == 40


def test_the_demo_refuses_a_webhook_url_on_another_machine():
    with pytest.raises(ValueError, match="only to loopback"):
        Demo("https://example.com/hook", "secret", "key", signwatch_url=HOME)


def test_traffic_always_has_another_event_without_waiting(account):
    traffic = Traffic(account)
    for _ in range(1_000):
        assert traffic.next_event().time == account.now
        account.advance(3)
    assert sum(document.is_open for document in account.documents.values()) <= 8


def test_live_events_arrive_over_http_and_the_api_shares_the_panels_port(start):
    began = int(time.time())
    demo, client, seen = start(event_gap=(0.01, 0.02))
    eventually(lambda: len(seen.accepted) >= 5)
    assert began <= json.loads(seen.accepted[4])["event"]["created"] <= time.time()
    reply = client.get("/v1/document/teamlist?Page=1", headers={"X-API-KEY": "key"})
    assert reply.json()["result"][0]["documentId"] in demo.account.documents


def test_rolling_with_no_overlap_fails_an_event_about_a_known_document_before_telling_the_caller(start):
    demo, client, seen = start()
    client.post("/do/roll-with-overlap")
    assert (seen.refused, seen.rolls) == ([], [])

    page = client.post("/do/roll", follow_redirects=True).text
    document = demo.account.documents[json.loads(seen.refused[0])["data"]["documentId"]]
    assert any(it.succeeded and it.event in document.events for it in demo.webhook.attempts)
    assert len(seen.rolls) == 1
    assert seen.rolls[0] >= 1
    assert all(text in page for text in (demo.webhook.secret, "Failing", "is invented", HOME))


def test_the_panel_drops_deliveries_and_sends_junk(start):
    demo, client, seen = start()
    for button in ("drop", "event", "stop-dropping", "event", "junk"):
        assert client.post(f"/do/{button}").status_code == 303
    assert demo.webhook.dropped[0].id.encode() not in b"".join(seen.accepted)
    assert seen.accepted
    assert len(seen.refused) == 3


def test_the_panel_refuses_other_origins_and_host_names(start):
    demo, client, _ = start()
    for headers in ({"Origin": "http://127.0.0.1:1"}, {"Origin": "null"}, {"Sec-Fetch-Site": "same-site"}):
        assert client.post("/do/roll", headers=headers).status_code == 403
    assert demo.webhook.secret == "secret"
    assert client.get("/", headers={"Host": "example.com"}).status_code == 400
    assert client.post("/do/event", headers={"Origin": demo.url}).status_code == 303
