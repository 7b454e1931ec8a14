from collections.abc import Sequence
from datetime import datetime

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, Session, mapped_column, relationship

from app.core.store import counters
from app.core.store.base import Base, as_dict
from app.core.store.counters import Key
from app.events.store.events import last_verified

DEFAULT_WEBHOOK = "default"
RECEIVER_PATH = "/webhooks/boldsign"


class WebhookSecret(Base):
    __tablename__ = "webhook_secrets"

    id: Mapped[int] = mapped_column(primary_key=True)
    webhook_id: Mapped[int] = mapped_column(sa.ForeignKey("webhooks.id"))
    fingerprint: Mapped[str]
    # Wiped on retirement.
    ciphertext: Mapped[str | None]
    created_at: Mapped[datetime]
    retired_at: Mapped[datetime | None]


class Webhook(Base):
    __tablename__ = "webhooks"

    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(unique=True)
    token: Mapped[str | None] = mapped_column(unique=True)
    created_at: Mapped[datetime]
    retired_at: Mapped[datetime | None]
    verify_clicked_at: Mapped[datetime | None]
    max_age_seconds: Mapped[int | None]
    boldsign_addresses_only: Mapped[bool] = mapped_column(default=False)
    secrets: Mapped[list[WebhookSecret]] = relationship(lazy="joined", order_by=WebhookSecret.id.desc())

    @property
    def path(self) -> str:
        return f"{RECEIVER_PATH}/{self.token}" if self.token else RECEIVER_PATH

    @property
    def is_default(self) -> bool:
        return self.token is None


def all_webhooks(session: Session) -> Sequence[Webhook]:
    query = sa.select(Webhook).order_by(Webhook.id).execution_options(populate_existing=True)
    return session.scalars(query).unique().all()


def webhook_names(session: Session) -> dict[int, str]:
    return as_dict(session.execute(sa.select(Webhook.id, Webhook.name).order_by(Webhook.id)))


def record_verify_click(session: Session, webhook_id: int, at: datetime) -> None:
    webhook = session.get_one(Webhook, webhook_id)
    counters.write_time(session, Key.FIRST_VERIFY_CLICK, unanswered_click(session, webhook) or at, of=str(webhook_id))
    webhook.verify_clicked_at = at


def unanswered_click(session: Session, webhook: Webhook) -> datetime | None:
    """The first Verify click since the webhook's last delivery, so that clicking again puts off no warning."""
    at = counters.read_time(session, Key.FIRST_VERIFY_CLICK, of=str(webhook.id)) or webhook.verify_clicked_at
    delivered = (last_at for (owner, _), last_at in last_verified(session).items() if owner == webhook.id)
    return at if at and all(last_at <= at for last_at in delivered) else None


def sends_secret_header(session: Session, webhook_id: int) -> bool:
    """Whether the webhook's latest delivery carried it."""
    return bool(counters.read(session, Key.SENDS_SECRET_HEADER, of=str(webhook_id)))
