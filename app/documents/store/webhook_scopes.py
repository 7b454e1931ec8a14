"""The senders and apps whose documents each webhook has delivered, which show what it should deliver."""

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, Session, mapped_column

from app.core.store.base import Base, table_of
from app.core.store.bulk import BulkInsert, ignore_conflicts


class WebhookScope(Base):
    __tablename__ = "webhook_audiences"

    webhook_id: Mapped[int] = mapped_column(primary_key=True)
    audience: Mapped[str] = mapped_column(primary_key=True)


save_scopes = BulkInsert(table_of(WebhookScope), ("webhook_id", "audience"), ignore_conflicts)


def forget_sender(session: Session, email: str) -> None:
    session.execute(sa.delete(WebhookScope).where(WebhookScope.audience == f"sender:{email.casefold()}"))


def scopes_of(session: Session, webhook_id: int) -> set[str]:
    return set(session.scalars(sa.select(WebhookScope.audience).where(WebhookScope.webhook_id == webhook_id)))
