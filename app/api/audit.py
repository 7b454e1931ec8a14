from datetime import datetime

from pydantic import BaseModel

from app.api import schemas
from app.api.base import route
from app.core import audit
from app.core.rules.audit import Action
from app.core.rules.roles import Role


class AuditEntry(BaseModel):
    id: int
    at: datetime
    actor: str
    action: Action
    detail: str


class AuditList(schemas.Paged):
    items: list[AuditEntry]


@route("/audit-log", Role.ADMIN, AuditList)
def list_audit_entries(query: schemas.ListQuery) -> AuditList:
    """List who did what. Needs the admin role."""
    page = audit.entries(None, cursor=query.cursor, limit=query.limit)
    items = [AuditEntry.model_validate(entry, from_attributes=True) for entry in page.items]
    return AuditList(items=items, next_cursor=page.next_cursor)
