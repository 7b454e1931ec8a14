"""The audit log. Doors set the actor and services record the entries, so no door can leave one out.

A detail never holds a secret, a search or a signer's details: erasure does not reach this log.
"""

from datetime import UTC, datetime

from sqlalchemy.orm import Session

from app.core.context import actor
from app.core.rules.audit import Action
from app.core.rules.paging import Page
from app.core.store.audit import AuditEntry, newest_entries
from app.core.store.transactions import reader, write_transaction


def record(session: Session, action: Action, detail: str) -> None:
    """Adds an entry in the caller's transaction, so that the change and its entry commit together."""
    session.add(AuditEntry(at=datetime.now(UTC), actor=actor(), action=action, detail=detail))


def record_and_commit(action: Action, detail: str) -> None:
    """Adds an entry in its own transaction. Call it before an export or download, so that none goes unrecorded."""
    with write_transaction() as session:
        record(session, action, detail)


def entries(action: Action | None, *, cursor: str | None, limit: int) -> Page[AuditEntry]:
    return newest_entries(reader(), action, cursor=cursor, limit=limit)
