"""Verified deliveries that signwatch itself failed to answer properly."""

from collections.abc import Sequence
from datetime import datetime

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, Session, mapped_column

from app.alerting.rules.webhook_health import Fault
from app.boldsign.facts import Environment
from app.core.store.base import Base


class Lapse(Base):
    __tablename__ = "lapses"

    id: Mapped[int] = mapped_column(primary_key=True)
    webhook_id: Mapped[int]
    environment: Mapped[Environment]
    cause: Mapped[Fault]
    attempts: Mapped[int]
    first_at: Mapped[datetime]
    last_at: Mapped[datetime] = mapped_column(index=True)


def lapses_since(
    session: Session, webhook_id: int, environment: Environment, since: datetime | None
) -> Sequence[Lapse]:
    query = sa.select(Lapse).where(Lapse.webhook_id == webhook_id, Lapse.environment == environment)
    if since:
        query = query.where(Lapse.last_at >= since)
    return session.scalars(query.order_by(Lapse.last_at).limit(100)).all()
