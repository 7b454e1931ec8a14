"""When a document reached each milestone, and whether it needs attention."""

import math
from datetime import timedelta
from enum import StrEnum

from app.boldsign import statuses
from app.boldsign.facts import Fact, Source
from app.boldsign.signer_rows import is_finished, is_stuck, is_viewed
from app.documents.rules.api_history import NEARBY
from app.documents.rules.record import record_from
from app.documents.rules.signer_progress import STUCK, SignerStage
from app.documents.rules.state import DocumentState
from app.documents.rules.timeline import TimelineEntry

EXPIRING_WITHIN = timedelta(days=3)
IDLE_AFTER = timedelta(days=7)
# A failed send never recovers (the sender creates a new document), so it is shown for a limited time.
SEND_FAILURE_SHOWN_FOR = timedelta(days=7)

_CHECKS = {"AuthenticationFailed", "IdentityVerificationFailed", "KBAFailed"}


class Milestone(StrEnum):
    CREATED = "created"
    SENT = "sent"
    VIEWED = "viewed"
    COMPLETED = "completed"
    DECLINED = "declined"


COUNTED = (Milestone.SENT, Milestone.VIEWED, Milestone.COMPLETED, Milestone.DECLINED)


class Attention(StrEnum):
    BOUNCED = "bounced"
    CHECK_FAILED = "check_failed"
    SEND_FAILED = "send_failed"
    EXPIRING = "expiring"
    IDLE = "idle"


ATTENTION_LABELS = {
    Attention.BOUNCED: "Bounced",
    Attention.CHECK_FAILED: "Authentication or identity check failed",
    Attention.SEND_FAILED: "Send failed",
    Attention.EXPIRING: "Expiring within 3 days",
    Attention.IDLE: "No activity for 7 days",
}


def is_open(state: DocumentState) -> bool:
    return not (state.snapshot.deleted or state.status in statuses.CLOSED | statuses.UNSENT | {statuses.UNKNOWN})


def was_viewed(state: DocumentState) -> bool:
    """Whether anyone has ever opened it. Reassigning or editing can clear a signer's flag."""
    return state.status == statuses.COMPLETED or any(
        fact.type == "Viewed" or _viewers(fact) or any(item.type == "Viewed" for item in fact.history)
        for fact in reversed(state.facts)
    )


def milestone_times(state: DocumentState) -> dict[Milestone, int | None]:
    first: dict[str, int] = {}
    for fact in state.facts:
        first.setdefault(fact.type, fact.at)
    if "Viewed" in first and _is_first_view_missed(state):
        del first["Viewed"]
    for fact in state.facts:
        for item in fact.history:
            if item.at < first.get(item.type, math.inf) - NEARBY:
                first[item.type] = item.at
    was_sent = state.status not in statuses.UNSENT | {statuses.SEND_FAILED, statuses.UNKNOWN}
    # A document is sent when it is created, unless it was a draft first.
    was_draft = state.facts[0].snapshot.status in statuses.UNSENT
    # If the final event was missed, the last activity is the best estimate of its time.
    ended_at = first.get(state.status, state.activity_at)
    return {
        Milestone.SENT: first.get("Sent", None if was_draft else state.snapshot.created_at) if was_sent else None,
        Milestone.VIEWED: first.get("Viewed"),
        Milestone.COMPLETED: ended_at if state.status == statuses.COMPLETED else None,
        Milestone.DECLINED: ended_at if state.status == statuses.DECLINED else None,
    }


def problem_of(state: DocumentState) -> Attention | None:
    if state.status == statuses.SEND_FAILED:
        return Attention.SEND_FAILED
    flagged = any(map(is_stuck, state.snapshot.signers))
    # Building the full record is expensive, and most documents show no sign of a failure.
    if not is_open(state) or not (flagged or any(fact.type in _CHECKS or fact.history for fact in state.facts)):
        return None
    record = record_from(state)
    stuck = {progress.stage for progress in record.signers if progress.stage in STUCK}
    if SignerStage.BOUNCED in stuck:
        return Attention.BOUNCED
    return Attention.CHECK_FAILED if stuck or has_unnamed_failure(state, record.timeline) else None


def has_unnamed_failure(state: DocumentState, timeline: list[TimelineEntry]) -> bool:
    """Whether a signer is locked out and nothing says which. The event sets no flag, and older ones name no actor."""
    failures = [entry for entry in timeline if entry.type == "AuthenticationFailed"]
    return state.status == statuses.NEEDS_ATTENTION and bool(failures) and not failures[-1].actor


def _viewers(fact: Fact) -> int:
    return sum(is_viewed(signer) or is_finished(signer) for signer in fact.snapshot.signers)


def _is_first_view_missed(state: DocumentState) -> bool:
    for fact in state.facts:
        if fact.type == "Viewed":
            return _viewers(fact) > 1
        if fact.source is Source.WEBHOOK and _viewers(fact):
            return True
    return False
