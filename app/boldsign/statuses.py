"""Document statuses, spelled as webhooks spell them."""

from app.boldsign.event_types import Tone

DRAFT = "Draft"
SCHEDULED = "Scheduled"
IN_PROGRESS = "InProgress"
NEEDS_ATTENTION = "Needs Attention"
COMPLETED = "Completed"
DECLINED = "Declined"
REVOKED = "Revoked"
EXPIRED = "Expired"
# signwatch's own status: BoldSign's SendFailed event says InProgress, although no document exists.
SEND_FAILED = "SendFailed"
UNKNOWN = "Unknown"

FINAL = frozenset({COMPLETED, DECLINED, REVOKED})
UNSENT = frozenset({DRAFT, SCHEDULED})
CLOSED = FINAL | {EXPIRED, SEND_FAILED}

STATUS_STYLES = {
    IN_PROGRESS: ("In progress", Tone.ACTIVE),
    NEEDS_ATTENTION: ("Needs attention", Tone.WARNING),
    COMPLETED: ("Completed", Tone.GOOD),
    DECLINED: ("Declined", Tone.BAD),
    REVOKED: ("Revoked", Tone.WARNING),
    EXPIRED: ("Expired", Tone.WARNING),
    DRAFT: ("Draft", Tone.NEUTRAL),
    SCHEDULED: ("Scheduled", Tone.NEUTRAL),
    SEND_FAILED: ("Send failed", Tone.BAD),
}


def status_style(status: str) -> tuple[str, Tone]:
    return STATUS_STYLES.get(status, (status, Tone.NEUTRAL))
