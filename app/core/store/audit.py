from datetime import datetime

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, Session, mapped_column

from app.core.rules.audit import Action
from app.core.rules.paging import Page
from app.core.store.base import AUTOINCREMENT, Base, all_equal
from app.core.store.paging import newest_first


class AuditEntry(Base):
    # Append-only.
    __tablename__ = "audit_log"
    __table_args__ = (sa.Index(None, "action", "id"), AUTOINCREMENT)

    id: Mapped[int] = mapped_column(primary_key=True)
    at: Mapped[datetime]
    actor: Mapped[str]
    action: Mapped[Action]
    detail: Mapped[str]


def newest_entries(session: Session, action: Action | None, *, cursor: str | None, limit: int) -> Page[AuditEntry]:
    query = sa.select(AuditEntry).where(*all_equal((AuditEntry.action, action)))
    return newest_first(session, query, AuditEntry.id, cursor=cursor, limit=limit)
