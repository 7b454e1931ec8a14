"""How long bodies and finished documents are kept."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from sqlalchemy.orm import Session

from app.core import audit, saved_settings
from app.core.concurrency import yield_to_loop
from app.core.rules.audit import Action
from app.core.rules.validation import whole_number
from app.core.rules.wording import documents_and_bodies
from app.core.store import counters
from app.core.store.counters import Key
from app.core.store.transactions import reader, write_transaction
from app.errors import InputError
from app.privacy.store import retention

NAMES = ("signwatch_keep_bodies_days", "signwatch_keep_documents_days")
MAX_DAYS = 36_500
_UNRECORDED = (Key.DOCUMENTS_DROPPED, Key.BODIES_DROPPED)


class RetentionPolicy(NamedTuple):
    """Retention periods in days. None keeps for ever."""

    bodies: int | None = None
    documents: int | None = None

    def cutoffs(self, now: datetime) -> retention.Cutoffs:
        return retention.Cutoffs(*(now - timedelta(days=days) if days else None for days in self))


class RetentionPreview(NamedTuple):
    policy: RetentionPolicy
    bodies: int
    documents: int


def current() -> RetentionPolicy:
    """The policy in force. An invalid setting keeps everything, and `problem` reports the error."""
    with suppress(InputError):
        return _policy({})
    return RetentionPolicy()


def problem() -> str:
    try:
        _policy({})
    except InputError as error:
        return f"{error} Nothing is dropped until that is fixed."
    return ""


def preview(typed: Mapping[str, str]) -> RetentionPreview:
    policy, bodies, documents = _policy(typed), 0, 0
    cutoffs = policy.cutoffs(datetime.now(UTC))
    for batch in retention.candidates(cutoffs, documents=100, bodies=1000):
        due = retention.due_among(reader(), batch, cutoffs)
        documents, bodies = documents + len(due.document_ids), bodies + len(due.event_ids)
        yield_to_loop()
    return RetentionPreview(policy, bodies, documents)


def save(typed: Mapping[str, str]) -> None:
    saved_settings.save({name: str(days or "") for name, days in zip(NAMES, _policy(typed), strict=True)})
    # Flushes the counts and resets the daily limit, so that the new policy's first purge gets its own audit entry.
    with write_transaction() as session:
        _write_entry(session)
        counters.write(session, Key.RETENTION_AUDITED_ON, 0)


def count_dropped(session: Session, dropped: retention.Due) -> None:
    for name, ids in zip(_UNRECORDED, dropped, strict=True):
        counters.add(session, name, len(ids))


def record_dropped(now: datetime) -> None:
    """Audits what was dropped, at most once a day so that small purges do not flood the audit log."""
    with write_transaction() as session:
        if counters.read(session, Key.RETENTION_AUDITED_ON) != now.toordinal() and _write_entry(session):
            counters.write(session, Key.RETENTION_AUDITED_ON, now.toordinal())


def _write_entry(session: Session) -> bool:
    if any(totals := [counters.read(session, name) for name in _UNRECORDED]):
        audit.record(session, Action.RETENTION, f"Dropped {documents_and_bodies(*totals)} since the last such entry")
        for name in _UNRECORDED:
            counters.write(session, name, 0)
    return any(totals)


def _policy(typed: Mapping[str, str]) -> RetentionPolicy:
    def days(name: str, what: str) -> int | None:
        text = (
            saved_settings.value(name) if saved_settings.is_from_environment(name) or not typed else typed.get(name, "")
        )
        text = text.lower().strip().removesuffix("s").removesuffix("day")
        message = f"Keep {what} for 1 to {MAX_DAYS:,} days, or leave it blank for ever ({name.upper()})."
        return whole_number(text, message, most=MAX_DAYS) if text else None

    return RetentionPolicy(*map(days, NAMES, ("raw bodies", "documents")))
