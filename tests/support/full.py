"""An installation with rows in every table, made through the product's doors and the simulator."""

from contextlib import suppress
from unittest import mock

from app.core import job_health, leases
from app.documents import rows
from app.receiving import intake, webhooks
from app.simulator.clock import DAY, MINUTE
from app.simulator.model import Person
from app.simulator.script import Fate, Script
from app.simulator.webhook import Faults
from tests.support.bodies import event, signed, signer
from tests.support.boldsign import reconcile
from tests.support.listeners import Listener
from tests.support.receiver import Receiver
from tests.support.site import PASSWORD

ERASED = {"signerName": "Zebulon Quixote", "signerEmail": "zebulon@example.com"}


def fill(site, boldsign):
    """Fills a new site, and returns what a test needs to know of it, fit for JSON. Stop the simulator's clock first.

    The channel and the destination point at ports that are closed by then, so change them before sending anything.
    """
    with Listener() as channel, Receiver("the destination's secret") as receiver:
        return _Filling(site, boldsign, channel, receiver.start()).run()


class _KilledError(Exception):
    pass


class _Filling:
    def __init__(self, site, boldsign, channel, receiver):
        self.site, self.boldsign, self.channel, self.receiver = site, boldsign, channel, receiver
        self.webhook = boldsign.connect(site)
        self.known = {}

    def run(self):
        self.add_old_history()
        self.add_people()
        self.save_settings()
        self.miss_events()
        self.forward()
        self.erase()
        self.leave_events_waiting()
        self.refuse_deliveries()
        self.fail_a_job()
        self.die_while_purging()
        assert self.site.visitor().log_in("admin@example.com", "not the password").status_code == 401
        cookie = self.site.admin.client.get_cookie(self.site.app.config["SESSION_COOKIE_NAME"])
        return self.known | {"cookie": [cookie.key, cookie.value], "now": self.boldsign.account.now}

    def add_old_history(self):
        self.known["purged_document"] = self.finish(self.start("Old order")).id
        self.known["bodiless_document"] = self.start("Slow tender").id
        self.look()
        self.boldsign.advance(35 * DAY)

    def add_people(self):
        admin = self.site.admin
        self.site.visitor("viewer")
        for email in ("invited@example.com", "removed@example.com"):
            assert admin.submit("/settings/users", email=email, role="support").status_code == 200
        # The highest id is then one that no row has.
        [(removed,)] = self.site.sql("SELECT max(id) FROM users")
        admin.act(f"/settings/users/{removed}/remove")
        token = self.site.bearer()["Authorization"].removeprefix("Bearer ")
        self.known |= {"email": "admin@example.com", "password": PASSWORD, "token": token, "removed_user": removed}

    def save_settings(self):
        admin = self.site.admin
        admin.act("/settings/time-zone", zone="Europe/Paris")
        admin.act("/settings/notifications", name="On call", url=self.channel.channel, minimum="warning")
        admin.act("/settings/boldsign", **{name.lower(): value for name, value in self.boldsign.settings.items()})
        admin.act("/settings/webhooks", name="sales")
        [sales] = [one for one in self.site.call(webhooks.list_webhooks) if one.name == "sales"]
        admin.act(f"/settings/webhooks/{sales.id}/secrets", secret="a saved secret")
        self.known["webhook"] = {"path": sales.path, "secret": "a saved secret"}
        self.site.deliver(self.event(documentId="trial", environment="Test"), **self.known["webhook"])
        identity = {"object": "senderIdentity", "id": "desk", "name": "Desk", "email": "desk@example.com"}
        self.site.deliver(self.event("SenderIdentityCreated", documentId=None, **identity))

    def miss_events(self):
        self.finish(self.start("Supply agreement"))
        document = self.start("Consulting agreement")
        self.webhook.faults = Faults(drop=1)
        self.finish(document)
        self.webhook.faults = Faults()
        reconcile(self.site)
        self.boldsign.advance(21 * MINUTE)
        self.site.tick("reconciliation")
        self.look()
        self.start("Service order")
        self.look()

    def forward(self):
        destination = {"name": "app", "url": self.receiver.url, "secret": self.receiver.secret, "retry_days": 1}
        headers = {"X-Key": "a saved header"}
        kept = self.send("POST", "destinations", destination | {"headers": headers}).json["id"]
        removed = self.send("POST", "destinations", destination | {"name": "removed"}).json["id"]
        self.send("DELETE", f"destinations/{removed}")
        self.known["destination"] = {"id": kept, "secret": self.receiver.secret, "headers": headers}
        self.known["removed_destination"] = removed
        refused = self.event(documentId="refused")
        self.receiver.answer = lambda body: (403 if body == refused else 200, {})
        self.site.deliver(refused, self.event(documentId="forwarded"))
        self.site.tick("forwarding")
        self.boldsign.advance(DAY + MINUTE)
        self.site.tick("forwarding")

    def erase(self):
        self.site.deliver(self.theirs("Sent"), self.theirs("Signed", actor="signer-1"))
        self.site.tick("forwarding")
        self.site.admin.act("/settings/erasure", email=ERASED["signerEmail"])
        self.site.tick("erasure")
        self.known["erased"] = {"document": "lease", "signer": ERASED}

    def leave_events_waiting(self):
        self.site.admin.act(f"/forwarding/{self.known['destination']['id']}/pause")
        # The second names the erased person, so its edit waits for the destination.
        owed = [self.event(documentId="owed"), self.theirs("Viewed", actor="signer-2")]
        # Every answer counts as too slow, which is noted as a lapse.
        with mock.patch.object(intake, "BOLDSIGN_TIMEOUT", -1):
            self.site.deliver(*owed)
        self.site.tick("forwarding")
        self.known["owed"] = [body.decode() for body in owed]

    def refuse_deliveries(self):
        self.boldsign.advance(MINUTE)
        held = [f"held-{number}" for number in range(5)]
        for document_id in held:
            assert self.site.post(self.event(documentId=document_id), "a rolled secret") == 401
        assert self.site.post(self.event("Viewed", documentId="owed"), "a rolled secret") == 401
        assert self.site.post(b"noise", None) == 401
        self.known["held"] = {"secret": "a rolled secret", "documents": held}
        self.boldsign.advance(7 * MINUTE)
        self.look()

    def fail_a_job(self):
        with self.site.app.app_context(), job_health.recording("key"):
            raise OSError

    def die_while_purging(self):
        """Only a process that is killed leaves a lease, and words that search has yet to check."""
        self.site.admin.act("/settings/retention", signwatch_keep_bodies_days="20", signwatch_keep_documents_days="30")
        with (
            mock.patch.object(rows, "delete_unused_words", side_effect=_KilledError),
            mock.patch.object(leases.Claim, "release"),
            suppress(_KilledError),
        ):
            self.site.tick("retention")

    def start(self, title):
        signers = [Person("Maya Hartley", "maya.hartley@example.com")]
        document = self.boldsign.account.start_document(Script(title=title, signers=signers, fate=Fate.MANUAL))
        self.boldsign.advance(MINUTE)
        return document

    def finish(self, document):
        for action in ("view", "sign"):
            getattr(self.boldsign.account.act_on(document), action)()
            self.boldsign.advance(MINUTE)
        return document

    def event(self, kind="Sent", **fields):
        self.boldsign.advance(1)
        return event(kind, at=self.boldsign.account.now, createdDate=self.boldsign.account.now, **fields)

    def theirs(self, kind, **fields):
        first = signer(1) if kind == "Sent" else signed(1)
        return self.event(kind, signerDetails=[first, signer(2, **ERASED)], **fields)

    def look(self):
        self.site.tick("timelines", "deferred writes", "request metrics", "recovery", "incidents", "notifications")

    def send(self, method, path, json=None):
        reply = self.site.client.open(f"/api/v1/{path}", method=method, json=json, headers=self.site.bearer())
        assert reply.status_code < 300, reply.text
        return reply
