from collections.abc import Sequence
from datetime import datetime

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, Session, mapped_column, relationship

from app.core.store.base import Base, as_dict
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
    # The first Verify click since the last delivery. Clicking again must not put off the warning that none has come.
    awaiting_delivery_since: Mapped[datetime | None]
    # Whether its latest delivery carried the secret header.
    sends_secret_header: Mapped[bool] = mapped_column(default=False)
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
    since, delivered = webhook.awaiting_delivery_since, last_verified(session)
    if since is None or any(last_at > since for (owner, _), last_at in delivered.items() if owner == webhook_id):
        webhook.awaiting_delivery_since = at
    webhook.verify_clicked_at = at


def sending_secret_header(session: Session) -> set[int]:
    return set(session.scalars(sa.select(Webhook.id).where(Webhook.sends_secret_header)))
