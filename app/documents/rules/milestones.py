"""When a document reached each milestone, and whether it needs attention."""

from datetime import timedelta
from enum import StrEnum

from app.boldsign import statuses
from app.documents.rules.record import build_record
from app.documents.rules.signer_progress import STUCK, SignerStage
from app.documents.rules.state import DocumentState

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
    return state.status == statuses.COMPLETED or any(signer.viewed for signer in state.snapshot.signers)


def milestone_times(state: DocumentState) -> dict[Milestone, int | None]:
    first: dict[str, int] = {}
    for fact in state.facts:
        first.setdefault(fact.type, fact.at)
    for fact in state.facts:
        for item in fact.history:
            first.setdefault(item.type, item.at)
    was_sent = state.status not in statuses.UNSENT | {statuses.SEND_FAILED, statuses.UNKNOWN}
    # If the final event was missed, the last activity is the best estimate of its time.
    ended_at = first.get(state.status, state.activity_at)
    return {
        Milestone.SENT: first.get("Sent", state.created_at) if was_sent else None,
        Milestone.VIEWED: first.get("Viewed"),
        Milestone.COMPLETED: ended_at if state.status == statuses.COMPLETED else None,
        Milestone.DECLINED: ended_at if state.status == statuses.DECLINED else None,
    }


def problem_of(state: DocumentState) -> Attention | None:
    if state.status == statuses.SEND_FAILED:
        return Attention.SEND_FAILED
    flagged = any(signer.bounced or signer.authentication_failed for signer in state.snapshot.signers)
    # Building the full record is expensive, and most documents show no sign of a failure.
    if not is_open(state) or not (flagged or any(fact.type in _CHECKS or fact.history for fact in state.facts)):
        return None
    stuck = {progress.stage for progress in build_record(state.facts).signers if progress.stage in STUCK}
    return (Attention.BOUNCED if SignerStage.BOUNCED in stuck else Attention.CHECK_FAILED) if stuck else None
