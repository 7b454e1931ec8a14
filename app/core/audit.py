"""Who did what. Each door names who is acting and the services record it, so no door can leave an entry out.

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
    """In the transaction of the change, so that neither is kept without the other."""
    session.add(AuditEntry(at=datetime.now(UTC), actor=actor(), action=action, detail=detail))


def record_alone(action: Action, detail: str) -> None:
    """For what changes nothing. Call it first, so that nothing leaves unrecorded."""
    with write_transaction() as session:
        record(session, action, detail)


def entries(action: Action | None, *, cursor: str | None, limit: int) -> Page[AuditEntry]:
    return newest_entries(reader(), action, cursor=cursor, limit=limit)
