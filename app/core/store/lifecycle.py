"""What erasure, retention and `copy-to` do with each table. Tests hold all three to this, and fail on a new table."""

from enum import Enum, auto
from typing import NamedTuple


class OnErasure(Enum):
    # It can hold a signer's details, which are taken out.
    EDITED = auto()
    # It holds no signer's details, but an erasure keeps its records here.
    BOOKKEEPING = auto()
    UNTOUCHED = auto()


class OnRetention(Enum):
    # What it holds of a dropped document goes.
    PURGED = auto()
    BOOKKEEPING = auto()
    UNTOUCHED = auto()


class OnCopy(Enum):
    # Copied. A row is something that a person made or BoldSign sent, so a target that has one is refused.
    PRECIOUS = auto()
    COPIED = auto()
    LEFT_BEHIND = auto()


class Lifecycle(NamedTuple):
    erasure: OnErasure
    retention: OnRetention
    copy: OnCopy


def _alike(erasure: OnErasure, retention: OnRetention, copy: OnCopy, names: str) -> dict[str, Lifecycle]:
    return dict.fromkeys(names.split(), Lifecycle(erasure, retention, copy))


TABLES = {
    **_alike(OnErasure.EDITED, OnRetention.PURGED, OnCopy.PRECIOUS, "events documents"),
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
    **_alike(OnErasure.BOOKKEEPING, OnRetention.BOOKKEEPING, OnCopy.LEFT_BEHIND, "leases"),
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
        OnCopy.PRECIOUS,
        "users api_tokens webhook_secrets destinations channels options",
    ),
    **_alike(
        OnErasure.UNTOUCHED,
        OnRetention.UNTOUCHED,
        OnCopy.COPIED,
        "webhooks streams secret_uses lapses self_checks logins login_guesses "
        "api_calls reconciliation_plans reconciliation_runs reconciliation_findings",
    ),
}
