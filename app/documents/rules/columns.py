"""What lists and figures need of a document, as the columns of its row."""

from datetime import UTC, datetime
from typing import Any

from app.boldsign import statuses
from app.core.rules.periods import from_unix_time
from app.core.rules.wording import listed
from app.documents.rules import milestones
from app.documents.rules.record import current_signers
from app.documents.rules.state import DocumentState


def columns_of(state: DocumentState) -> dict[str, Any]:
    snapshot = state.snapshot
    signers = current_signers(state)
    return {
        "environment": state.environment,
        "status": snapshot.status,
        "title": snapshot.title,
        "sender_name": snapshot.sender.name,
        "sender_email": snapshot.sender.email.lower(),
        "signer_names": listed([signer.person.label for signer in signers if signer.person.label]),
        "signer_count": len(signers),
        "signed_count": sum(signer.status == statuses.COMPLETED for signer in signers),
        "created_at": datetime.fromtimestamp(state.created_at, UTC),
        "activity_at": datetime.fromtimestamp(state.activity_at, UTC),
        **{f"{name}_at": from_unix_time(at) for name, at in milestones.milestone_times(state).items()},
        "expires_at": from_unix_time(snapshot.expires_at),
        "was_viewed": milestones.was_viewed(state),
        "is_open": milestones.is_open(state),
        "problem": milestones.problem_of(state),
    }
