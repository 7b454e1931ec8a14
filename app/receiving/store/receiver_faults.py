"""Verified deliveries that signwatch failed to store, or answered too slowly."""

from datetime import datetime

from sqlalchemy.orm import Mapped, mapped_column

from app.boldsign.facts import Environment
from app.core.store.base import Base, OnStepBack, moving
from app.receiving.rules.rejections import FaultCause


class ReceiverFault(Base):
    __tablename__ = "lapses"

    id: Mapped[int] = mapped_column(primary_key=True)
    webhook_id: Mapped[int]
    environment: Mapped[Environment]
    cause: Mapped[FaultCause]
    attempts: Mapped[int]
    first_at: Mapped[datetime] = moving(OnStepBack.SQUEEZE)
    last_at: Mapped[datetime] = moving(OnStepBack.SQUEEZE, index=True)
