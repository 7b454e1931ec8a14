"""Drops what is older than retention allows, a small batch at a time."""

from sqlalchemy.orm import Session

from app.core import clock, leases
from app.core.concurrency import yield_to_loop
from app.core.store.transactions import Lane, lock_lane, reader, throttled_transaction
from app.documents import rows
from app.documents.store.search import stale_words
from app.privacy import retention_policy
from app.privacy.retention_policy import RetentionPolicy
from app.privacy.store import retention
from app.privacy.store.retention import Candidates, Cutoffs

_BODIES_AT_ONCE = 200
_DOCUMENTS_AT_ONCE = 10


def tick() -> None:
    policy = retention_policy.current()
    # Runs even without a policy if an interrupted purge left stale search words to check.
    if (policy == RetentionPolicy() and not stale_words(reader(), limit=1)) or not (now := clock.trusted_now()):
        return
    with leases.claimed("retention", seconds=30) as claim:
        if claim is None:
            return
        cutoffs = policy.cutoffs(now)
        for batch in retention.candidates(cutoffs, documents=_DOCUMENTS_AT_ONCE, bodies=_BODIES_AT_ONCE):
            claim.keep_alive()
            # An admin who saved the wrong period can stop the purge by saving another.
            if retention_policy.current() != policy:
                break
            if any(retention.due_among(reader(), batch, cutoffs)):
                with throttled_transaction() as session:
                    _drop(session, batch, cutoffs)
            yield_to_loop()
        rows.delete_unused_words(claim.keep_alive)
        retention_policy.record_dropped(now)


def _drop(session: Session, batch: Candidates, cutoffs: Cutoffs) -> None:
    # The lock stops a repeat delivery from being stored against an event that is being deleted.
    lock_lane(session, Lane.DELIVERIES)
    due = retention.due_among(session, batch, cutoffs)
    if due.document_ids and cutoffs.documents:
        retention.delete_history(session, due.document_ids, quiet_since=cutoffs.documents)
        rows.remove(session, due.document_ids)
    else:
        retention.drop_bodies(session, due.event_ids)
    retention_policy.count_dropped(session, due)
