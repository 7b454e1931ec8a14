"""Server time of each page, fragment and API list over a long history."""

import random
import time
from datetime import timedelta
from itertools import islice

from app.boldsign.addresses import BOLDSIGN_ADDRESSES
from app.core.store.transactions import write_transaction
from app.receiving import quarantine
from app.receiving.endpoint_cache import load_endpoints
from app.receiving.request import WebhookRequest
from app.receiving.rules.rejections import Cause
from app.simulator.bulk import event_bodies
from benchmarks.load import percentile
from benchmarks.stage import name_of, report
from tests.support.site import WEBHOOK, Site, now

_REQUESTS = 20


def addresses(site, dice):
    """Each kind of request, as a function that makes one about a document chosen at random."""
    [(last_event,)], [(last_document,)] = (
        site.sql("SELECT max(id) FROM events"),
        site.sql("SELECT max(id) FROM documents"),
    )

    def document():
        query = "SELECT boldsign_id, title, sender_email, created_at, id FROM documents "
        query += "WHERE id >= :id AND title != '' ORDER BY id LIMIT 1"
        return site.sql(query, id=dice.randrange(last_document - 10))[0]

    def signer():
        while not (found := [one for one in site.api(f"documents/{document()[0]}")["signers"] if one["email"]]):
            pass
        return found[0]

    def event_id():
        return site.sql(
            "SELECT boldsign_id FROM events WHERE id >= :id ORDER BY id LIMIT 1", id=dice.randrange(last_event)
        )[0][0]

    def typo():
        word = max(document()[1].split(), key=len)
        return word[:2] + word[3] + word[2] + word[4:]

    fixed = (
        "/ /?period=30d /?type=KBAFailed /?group=signing /?environment=Test /overview /wall /templates /documents "
        "/documents?status=Revoked /documents?attention=idle /documents?attention=bounced /documents?date=declined "
        "/rejections /reconciliation /alerts /api/v1/events "
        "/api/v1/events?type=Expired /api/v1/documents /api/v1/webhooks /api/v1/rejections /api/v1/incidents "
        "/api/v1/destinations /api/v1/audit-log /api/v1/documents?status=Draft /metrics /wall/board /banners "
        "/overview/health /forwarding /setup /settings /settings/users /settings/audit-log"
    )
    return {path: lambda path=path: path for path in fixed.split()} | {
        "feed, deep page": lambda: f"/?cursor={dice.randrange(last_event)}",
        "feed, poll with news": lambda: f"/feed/rows?seen={last_event - 5}_0_1",
        "documents, deep page": lambda: "/documents?cursor={3}_{4}".format(*document()),
        "documents of a sender": lambda: f"/documents?sender={document()[2]}",
        "one document": lambda: f"/documents/{document()[0]}",
        "one event": lambda: f"/events/{event_id()}",
        "one person": lambda: f"/people/{signer()['email']}",
        "search, title": lambda: f"/documents?q={document()[1]}",
        "search, name": lambda: f"/documents?q={signer()['name']}",
        "search, email": lambda: f"/documents?q={signer()['email']}",
        "search, document id": lambda: f"/documents?q={document()[0]}",
        "search, start of an event id": lambda: f"/documents?q={event_id()[:8]}",
        "search, typo": lambda: f"/documents?q={typo()}",
        "search, name and rare status": lambda: f"/documents?q={signer()['name']}&status=Revoked",
        "search as you type": lambda: f"/search?q={signer()['name'][: dice.randint(1, 6)]}",
    }


def measure(cluster, settings, tenth, *, seed):
    """The two histories take turns, so that a slow moment of the machine's falls on both."""
    name, sites = name_of(cluster), [Site(one) for one in (settings, tenth)]
    counts = sites[0].sql("SELECT (SELECT count(*) FROM events), (SELECT count(*) FROM documents)")[0]
    report(f"{name}: history", "{:,} events, {:,} documents".format(*counts))
    kinds = [addresses(site, random.Random(seed)) for site in sites]
    for what in kinds[0]:
        p95, smaller = (_p95(site, kind[what]) for site, kind in zip(sites, kinds, strict=True))
        result = f"{p95:.0f} ms at p95, {p95 / smaller:.1f}x a tenth"
        report(f"{name}: {what}", result, "50 ms, 2x", p95 < 50 and p95 <= 2 * smaller)
    _during_an_outage(name, sites[1], seed)
    for site in sites:
        site.close()


def _during_an_outage(name, site, seed, refused=50_000):
    """The secret was rolled, and every delivery since has been refused."""
    site.sql("UPDATE streams SET last_at = last_at - 600000000")
    with site.app.app_context():
        bodies = event_bodies(refused, seed=seed + 3)
        endpoint = load_endpoints()[WEBHOOK]
        while batch := list(islice(bodies, 500)):
            at, header = now() - timedelta(minutes=6), f"t=1, s0={'0' * 64}"
            posts = (
                WebhookRequest(WEBHOOK, body, len(body), "Sent", header, "", min(BOLDSIGN_ADDRESSES), at)
                for body in batch
            )
            with write_transaction() as session:
                quarantine.hold(
                    session, [quarantine.rejected_request(post, endpoint, Cause.WRONG_SECRET, []) for post in posts]
                )
    if name == "PostgreSQL":
        # Autovacuum does this within a minute or so.
        site.sql("ANALYZE rejections")
    for path in ("/banners", "incident", "/", "/alerts", "/rejections", "/api/v1/rejections", "/metrics"):
        if path == "incident":
            site.tick("incidents")
            assert ("delivery_failing", "open") in [(one["kind"], one["state"]) for one in site.items("incidents")]
        else:
            p95 = _p95(site, lambda path=path: path)
            report(f"{name}: {path} after {refused:,} rejections", f"{p95:.0f} ms at p95", "50 ms", p95 < 50)


def _p95(site, address):
    times = []
    # The first two compile the template and the statements.
    for path in [address() for _ in range(_REQUESTS + 2)]:
        began = time.perf_counter()
        reply = site.admin.get(path, headers=site.bearer())
        times.append(1000 * (time.perf_counter() - began))
        assert reply.status_code == 200, path
    return percentile(times[2:], 0.949)
