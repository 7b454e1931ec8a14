"""Edits each withheld body once no destination is owed it."""

from datetime import UTC, datetime, timedelta

from app.core import clock
from app.core.store.transactions import checkpoint_wal, reader, throttled_transaction, write_transaction
from app.forwarding.store import destinations, queue
from app.privacy.store import erasure
from app.redaction.edits import apply, plan
from app.redaction.store import edited_bodies, suppression_lists

_GIVEN_UP = "Not sent within the retry period, and then edited by an erasure."


def edit_withheld() -> None:
    if not edited_bodies.withheld_ids(reader(), limit=1):
        return
    _give_up_overdue()
    has_edited = False
    while due := erasure.no_longer_owed(reader(), limit=20):
        with throttled_transaction() as session:
            apply(session, plan(session, suppression_lists.suppressions_of(session, due.values()), due))
        has_edited = True
    if has_edited:
        checkpoint_wal()


def _give_up_overdue() -> None:
    """Gives up withheld events past their retry period, so that a paused destination cannot block an erasure."""
    periods = {one.id: timedelta(days=one.retry_days) for one in destinations.all_destinations(reader())}
    for destination_id, period in periods.items():
        if not (too_old := clock.give_up_before(period)):
            return
        while overdue := erasure.withheld_in_queue(reader(), destination_id, before=too_old, limit=500):
            with write_transaction() as session:
                queue.give_up(session, overdue, _GIVEN_UP, now=datetime.now(UTC))
