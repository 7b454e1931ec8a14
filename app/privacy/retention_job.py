"""Drops what is older than retention allows, a small batch at a time."""

from sqlalchemy.orm import Session

from app.core import clock, leases
from app.core.concurrency import give_way
from app.core.store.base import reader
from app.core.store.transactions import Lane, join_lane, one_of_many
from app.documents import rows
from app.documents.store.search import doubtful_words
from app.privacy import retention_policy
from app.privacy.retention_policy import Policy
from app.privacy.store import retention
from app.privacy.store.retention import Candidates, Cutoffs

_BODIES_AT_ONCE = 200
_DOCUMENTS_AT_ONCE = 10


def tick() -> None:
    policy = retention_policy.current()
    # A purge that was cut short may have left words to check.
    if (policy == Policy() and not doubtful_words(reader(), limit=1)) or not (now := clock.trusted_now()):
        return
    with leases.claimed("retention", seconds=30) as claim:
        if claim is None:
            return
        cutoffs = policy.cutoffs(now)
        for batch in retention.candidates(cutoffs, documents=_DOCUMENTS_AT_ONCE, bodies=_BODIES_AT_ONCE):
            claim.keep()
            # An admin who has typed the wrong number can stop it by saving another.
            if retention_policy.current() != policy:
                break
            if any(retention.due_among(reader(), batch, cutoffs)):
                with one_of_many() as session:
                    _drop(session, batch, cutoffs)
            give_way()
        rows.forget_unused_words(claim.keep)
        retention_policy.record_dropped(now)


def _drop(session: Session, batch: Candidates, cutoffs: Cutoffs) -> None:
    # Or a repeat could be filed under an event that is being deleted.
    join_lane(session, Lane.DELIVERIES)
    due = retention.due_among(session, batch, cutoffs)
    if due.document_ids and cutoffs.documents:
        retention.delete_history(session, due.document_ids, quiet_since=cutoffs.documents)
        rows.remove(session, due.document_ids)
    else:
        retention.drop_bodies(session, due.event_ids)
    retention_policy.note_dropped(session, due)
