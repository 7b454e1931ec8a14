"""Other people's services take a request and never answer."""

import threading

from werkzeug import Request, Response

from app.simulator import transport
from app.simulator.api.server import DocumentsApi
from app.simulator.clock import DAY
from tests.support.marks import on
from tests.support.scale import LONG


class Hanging:
    """Stands in front of a WSGI app. A request that has had to wait for `awake` fails."""

    def __init__(self, app=None):
        self.app, self.called, self.awake, self.bodies = app or Response(), threading.Event(), threading.Event(), []

    def __call__(self, environ, start_response):
        body = Request(environ).get_data()
        if not self.awake.is_set():
            self.called.set()
            self.awake.wait()
            return Response(status=504)(environ, start_response)
        self.bodies.append(body)
        return self.app(environ, start_response)


@on("sqlite")
def test_an_api_a_channel_and_a_destination_that_hang_hold_up_nothing_else(drill, serve, open_site):
    documents = DocumentsApi(drill.traffic.account)
    services = _, channel, destination = Hanging(documents), Hanging(), Hanging()
    api_url, channel_url, destination_url = (drill.enter_context(transport.serve(one)) for one in services)
    for service in services:
        drill.callback(service.awake.set)
    notifying = {"SIGNWATCH_NOTIFY_URLS": f"{channel_url.replace('http', 'json')}/?rto=15"}
    drill.forward_to(destination_url)
    # Something to tell the channel of.
    drill.traffic.webhook.roll_secret(overlap=30 * DAY)
    access = {"BOLDSIGN_API_KEY": documents.key, "BOLDSIGN_API_URL": api_url, "BOLDSIGN_ENVIRONMENT": "Live"}
    server = drill.start(serve(**access, **notifying))
    open_site(**notifying).tick("incidents")
    for service in services:
        drill.until(service.called.is_set)
    drill.until(lambda: server.items("destinations")[0]["state"] == "failing")
    if LONG:
        drill.said("no answer within 20 seconds")
        drill.said("Could not send notification")
    drill.settle()
    assert set(drill.traffic.statuses) == {200}

    # Or a slow answer would be taken for none, and its event sent twice.
    patient = {"name": "app", "url": "", "timeout_seconds": 60}
    assert server.http.put("/api/v1/destinations/1", json=patient, headers=server.bearer).status_code == 200
    for service in services:
        service.awake.set()
    drill.said("Reconciliation stopped early")
    drill.until(lambda: server.items("destinations")[0]["backlog"] == 0 and channel.bodies)
    assert sorted(destination.bodies) == sorted(attempt.body for attempt in drill.traffic.webhook.attempts)
    assert len(channel.bodies) == 1
