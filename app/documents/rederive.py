"""After an upgrade, brings the facts and rows that an earlier release derived up to date, while serving."""

import logging
import time

from app.core import leases
from app.core.store import counters
from app.core.store.counters import Key
from app.core.store.transactions import reader, throttled_transaction, write_transaction
from app.documents import rebuild, rows
from app.documents.store.documents import documents_below, highest_id
from app.events.store.events import last_event_id

log = logging.getLogger(__name__)

# Raise this when a change gives stored events different facts, rows or search text.
VERSION = 1

_LEASE_SECONDS = 15
# A tick ends after this long, so that it cannot hold up a worker's exit. The next one carries on.
_TICK_SECONDS = 3


def tick() -> None:
    if is_done():
        return
    with leases.claimed("rederiving", seconds=_LEASE_SECONDS) as claim:
        began = time.monotonic()
        while claim and not is_done() and time.monotonic() - began < _TICK_SECONDS:
            _step()


def is_done() -> bool:
    return counters.read(reader(), Key.DERIVED_VERSION) >= VERSION


def _step() -> None:
    progress = counters.read_family(reader(), Key.REDERIVING)
    if progress.get("version") != VERSION:
        # Whatever comes after these is derived by this release anyway.
        _save(version=VERSION, event=0, last_event=last_event_id(reader()), document=highest_id(reader()) + 1)
    elif progress["event"] < progress["last_event"]:
        _save(event=rebuild.reread_events(progress["event"]) or progress["last_event"])
    elif batch := documents_below(reader(), progress["document"], limit=rebuild.DOCUMENTS_AT_ONCE):
        with throttled_transaction() as session:
            rows.refold(session, list(batch.values()), reindex=True)
            counters.write(session, Key.REDERIVING, min(batch), of="document")
    else:
        with write_transaction() as session:
            counters.write(session, Key.DERIVED_VERSION, VERSION)
        if progress["last_event"]:
            log.info("Every document has been brought up to date with this release")


def _save(**progress: int) -> None:
    with write_transaction() as session:
        for name, value in progress.items():
            counters.write(session, Key.REDERIVING, value, of=name)
