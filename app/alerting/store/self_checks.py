"""Results of signwatch's periodic checks on itself."""

from datetime import datetime

from sqlalchemy.orm import Mapped, Session, mapped_column

from app.core.store.base import Base, OnStepBack, moving


class SelfCheck(Base):
    """The latest outcome of one periodic check, such as the probe or the heartbeat."""

    __tablename__ = "self_checks"

    name: Mapped[str] = mapped_column(primary_key=True)
    tried_at: Mapped[datetime] = moving(OnStepBack.SHIFT)
    worked_at: Mapped[datetime | None]
    # Consecutive failures.
    failures: Mapped[int] = mapped_column(default=0)
    problem: Mapped[str] = mapped_column(default="")
    certificate_ends_at: Mapped[datetime | None]


def find_check(session: Session, name: str) -> SelfCheck | None:
    return session.get(SelfCheck, name, populate_existing=True)
