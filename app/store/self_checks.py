"""What signwatch has found out about itself."""

from collections.abc import Sequence
from datetime import datetime

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, Session, mapped_column

from app.store.base import Base


class SelfCheck(Base):
    """The outcome of something that is done again and again, such as the probe."""

    __tablename__ = "self_checks"

    name: Mapped[str] = mapped_column(primary_key=True)
    tried_at: Mapped[datetime]
    worked_at: Mapped[datetime | None]
    # In a row.
    failures: Mapped[int] = mapped_column(default=0)
    problem: Mapped[str] = mapped_column(default="")
    certificate_ends_at: Mapped[datetime | None]


class Downtime(Base):
    __tablename__ = "downtimes"

    id: Mapped[int] = mapped_column(primary_key=True)
    began_at: Mapped[datetime]
    ended_at: Mapped[datetime]


def find_check(session: Session, name: str) -> SelfCheck | None:
    return session.get(SelfCheck, name, populate_existing=True)


def latest_downtimes(session: Session, *, limit: int) -> Sequence[Downtime]:
    return session.scalars(sa.select(Downtime).order_by(Downtime.id.desc()).limit(limit)).all()
