"""What erasure, retention and `copy-to` do with each table. Tests check all three, and fail on an unlisted table."""

from enum import Enum, auto
from typing import NamedTuple


class OnErasure(Enum):
    # The table can hold a signer's details, which erasure removes.
    EDITED = auto()
    # The table holds no signer's details, but erasure writes its own records there.
    BOOKKEEPING = auto()
    UNTOUCHED = auto()


class OnRetention(Enum):
    # The table's data about a dropped document is deleted.
    PURGED = auto()
    BOOKKEEPING = auto()
    UNTOUCHED = auto()


class OnCopy(Enum):
    # Copied. The rows come from a person or from BoldSign, so `copy-to` refuses a target that has any.
    PROTECTED = auto()
    COPIED = auto()
    SKIPPED = auto()


class Lifecycle(NamedTuple):
    erasure: OnErasure
    retention: OnRetention
    copy: OnCopy


def _alike(erasure: OnErasure, retention: OnRetention, copy: OnCopy, names: str) -> dict[str, Lifecycle]:
    return dict.fromkeys(names.split(), Lifecycle(erasure, retention, copy))


TABLES = {
    **_alike(OnErasure.EDITED, OnRetention.PURGED, OnCopy.PROTECTED, "events documents"),
    **_alike(
        OnErasure.EDITED,
        OnRetention.PURGED,
        OnCopy.COPIED,
        "event_facts api_snapshots document_search search_words doubtful_words held_bodies forward_attempts",
    ),
    **_alike(OnErasure.EDITED, OnRetention.UNTOUCHED, OnCopy.COPIED, "subjects webhook_audiences incidents"),
    **_alike(OnErasure.BOOKKEEPING, OnRetention.PURGED, OnCopy.COPIED, "edited_bodies outbox"),
    **_alike(OnErasure.BOOKKEEPING, OnRetention.UNTOUCHED, OnCopy.COPIED, "erasures erased_from"),
    **_alike(OnErasure.BOOKKEEPING, OnRetention.BOOKKEEPING, OnCopy.COPIED, "audit_log counters downtimes"),
    **_alike(OnErasure.BOOKKEEPING, OnRetention.BOOKKEEPING, OnCopy.SKIPPED, "leases"),
    **_alike(
        OnErasure.UNTOUCHED,
        OnRetention.PURGED,
        OnCopy.COPIED,
        "deliveries rejections document_checks missed_events rollups",
    ),
    **_alike(OnErasure.UNTOUCHED, OnRetention.BOOKKEEPING, OnCopy.COPIED, "purged_documents"),
    **_alike(
        OnErasure.UNTOUCHED,
        OnRetention.UNTOUCHED,
        OnCopy.PROTECTED,
        "users api_tokens webhook_secrets destinations channels options",
    ),
    **_alike(
        OnErasure.UNTOUCHED,
        OnRetention.UNTOUCHED,
        OnCopy.COPIED,
        "webhooks streams secret_uses lapses self_checks failing_jobs incident_transitions logins login_guesses "
        "api_calls reconciliation_plans reconciliation_runs reconciliation_findings",
    ),
}
