"""Whether a row of the API's list tells us anything that our own record lacks."""

from collections import Counter

from app.boldsign import statuses
from app.boldsign.facts import Snapshot
from app.boldsign.signer_rows import is_bounced
from app.documents.rules.record import DocumentRecord


def differs(row: Snapshot, ours: Snapshot) -> bool:
    return _compared_fields(row) != _compared_fields(ours)


def implies_missing_entries(row: Snapshot, record: DocumentRecord) -> bool:
    """Whether `row` implies events that the timeline lacks, which can happen even when the state is up to date."""
    implied = Counter(
        Sent=int(row.status not in statuses.UNSENT),
        Viewed=sum(signer.viewed for signer in row.signers),
        Signed=sum(signer.status == statuses.COMPLETED for signer in row.signers),
        Reassigned=int(any(signer.reassigned for signer in row.signers)),
    )
    if row.status in statuses.FINAL:
        implied[row.status] = 1
    return bool(implied - Counter(entry.type for entry in record.timeline))


def _compared_fields(snapshot: Snapshot) -> tuple[object, ...]:
    # Only webhooks say "Needs Attention"; the API calls the same document in progress.
    status = statuses.IN_PROGRESS if snapshot.status == statuses.NEEDS_ATTENTION else snapshot.status
    signers = sorted(
        (s.person.order, s.person.email.casefold(), s.status, s.viewed, is_bounced(s), s.type) for s in snapshot.signers
    )
    return status, snapshot.title, snapshot.expires_at, snapshot.deleted, signers
