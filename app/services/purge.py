"""Drops what is older than retention allows, a small batch at a time."""

from sqlalchemy.orm import Session

from app.cooperative import give_way
from app.services import clock, document_rows, leases, retention
from app.services.retention import Policy
from app.store import purging
from app.store.base import reader
from app.store.purging import Candidates, Cutoffs
from app.store.search import doubtful_words
from app.store.writing import Lane, join_lane, one_of_many

_BODIES_AT_ONCE = 200
_DOCUMENTS_AT_ONCE = 10


def tick() -> None:
    policy = retention.current()
    # A purge that was cut short may have left words to check.
    if (policy == Policy() and not doubtful_words(reader(), limit=1)) or not (now := clock.trusted_now()):
        return
    with leases.claimed("retention", seconds=30) as claim:
        if claim is None:
            return
        cutoffs = policy.cutoffs(now)
        for batch in purging.candidates(cutoffs, documents=_DOCUMENTS_AT_ONCE, bodies=_BODIES_AT_ONCE):
            claim.keep()
            # An admin who has typed the wrong number can stop it by saving another.
            if retention.current() != policy:
                break
            if any(purging.due_among(reader(), batch, cutoffs)):
                with one_of_many() as session:
                    _drop(session, batch, cutoffs)
            give_way()
        document_rows.forget_unused_words(claim.keep)
        retention.record_dropped(now)


def _drop(session: Session, batch: Candidates, cutoffs: Cutoffs) -> None:
    # Or a repeat could be filed under an event that is being deleted.
    join_lane(session, Lane.DELIVERIES)
    due = purging.due_among(session, batch, cutoffs)
    if due.document_ids and cutoffs.documents:
        purging.delete_history(session, due.document_ids, quiet_since=cutoffs.documents)
        document_rows.remove(session, due.document_ids)
    else:
        purging.drop_bodies(session, due.event_ids)
    retention.note_dropped(session, due)
