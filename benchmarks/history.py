"""Long simulated histories, stored through the product's own write path but without HTTP."""

import multiprocessing
import secrets
import time
from contextlib import contextmanager
from datetime import UTC, datetime
from itertools import islice

import psycopg

from app.boldsign.signature import SignatureMatch
from app.core.store.transactions import write_transaction
from app.documents import projector
from app.events.store.ingest import store_deliveries
from app.receiving.request import WebhookRequest, verified_delivery
from app.simulator.bulk import event_stream
from app.simulator.clock import DAY
from app.simulator.payloads import body_of
from benchmarks.stage import fresh_settings, timed_command
from tests.support.site import Site

_DOCUMENTS_A_DAY = 2000
_EVENTS_A_DOCUMENT = 4.9


def fill(site, events, *, seed, ending_days_ago=0):
    """By default the history ends about now, so that the overview has a full month to count."""
    start = int(time.time() - (ending_days_ago + events / (_DOCUMENTS_A_DAY * _EVENTS_A_DOCUMENT)) * DAY)
    processes = multiprocessing.get_context("spawn")
    batches = processes.Queue(2)
    simulator = processes.Process(target=_simulate, args=(batches, events, seed, start), daemon=True)
    simulator.start()
    with site.app.app_context():
        while arrivals := batches.get(timeout=300):
            with write_transaction() as session:
                store_deliveries(session, arrivals, [1] * len(arrivals))
            projector.catch_up()
    simulator.join()


def _simulate(batches, events, seed, start):
    def arrival(event):
        body, header = body_of(event), f"t={event.time}, s0={secrets.token_hex(32)}"
        received_at = datetime.fromtimestamp(min(event.time, time.time()), UTC)
        return verified_delivery(
            WebhookRequest("", body, len(body), event.type, header, "", "192.0.2.1", received_at),
            1,
            SignatureMatch("s0", "0" * 8),
        )

    arrivals = map(arrival, islice(event_stream(seed=seed, start=start, per_day=_DOCUMENTS_A_DAY), events))
    while batch := list(islice(arrivals, 4000)):
        batches.put(batch)
    batches.put([])


def history(cluster, folder, events, *, seed):
    return kept(cluster, folder, str(events), lambda site: fill(site, events, seed=seed))


@contextmanager
def kept(cluster, folder, name, build):
    """An installation that `build` fills. It is built once in `folder`, and copied by the product's own commands."""
    source = {"SIGNWATCH_DATA_DIR": str(folder / name), "SIGNWATCH_SECRET_KEY": "k" * 32}
    if not (backup := folder / f"{name}.backup").exists():
        site = Site(source)
        build(site)
        site.close()
        timed_command(source, "backup", backup)
    with fresh_settings(cluster) as settings:
        if cluster:
            timed_command(source, "copy-to", settings["SIGNWATCH_DATABASE_URL"])
            # Autovacuum would otherwise do this during the first minute of measuring.
            with psycopg.connect(settings["SIGNWATCH_DATABASE_URL"], autocommit=True) as connection:
                connection.execute("VACUUM ANALYZE")
        else:
            timed_command(settings, "restore", backup)
            timed_command(settings, "resume")
        yield settings
