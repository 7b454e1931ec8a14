"""Server time of each page, fragment and API list over a long history."""

import random
import time

from benchmarks.history import fill
from benchmarks.load import percentile
from benchmarks.stage import fresh_settings, report
from tests.support.site import Site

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
        "/api/v1/events?type=Expired /api/v1/documents /api/v1/webhooks"
    )
    return {path: lambda path=path: path for path in fixed.split()} | {
        "feed, deep page": lambda: f"/?cursor={dice.randrange(last_event)}",
        "feed, poll with news": lambda: f"/feed?after={last_event - 5}&showing=Live.Live",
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


def measure(cluster, *, seed, events):
    with fresh_settings(cluster) as settings:
        site = Site({name: value for name, value in settings.items() if not name.startswith("RECIPE")})
        fill(site, events, seed=seed)
        if cluster:
            # Autovacuum does this within a minute or so.
            site.sql("ANALYZE")
        time_pages(site, "PostgreSQL" if cluster else "SQLite", seed)
        site.close()


def time_pages(site, name, seed):
    counts = site.sql("SELECT (SELECT count(*) FROM events), (SELECT count(*) FROM documents)")[0]
    report(f"{name}: history", "{:,} events, {:,} documents".format(*counts))
    for what, address in addresses(site, random.Random(seed)).items():
        times = []
        # The first two compile the template and the statements.
        for path in [address() for _ in range(_REQUESTS + 2)]:
            began = time.perf_counter()
            reply = site.admin.get(path, headers=site.bearer())
            times.append(1000 * (time.perf_counter() - began))
            assert reply.status_code == 200, path
        p95 = percentile(times[2:], 0.949)
        report(f"{name}: {what}", f"{p95:.0f} ms at p95", "under 50 ms", p95 < 50)
