"""What signwatch has found out about itself."""

from collections.abc import Sequence
from datetime import datetime

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, Session, mapped_column

from app.core.store.base import Base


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
    # A process ran right through it. It may still have been suspended, so it is shown like any other.
    is_clock_step: Mapped[bool] = mapped_column(default=False)


def find_check(session: Session, name: str) -> SelfCheck | None:
    return session.get(SelfCheck, name, populate_existing=True)


def latest_downtimes(session: Session, *, limit: int) -> Sequence[Downtime]:
    return session.scalars(sa.select(Downtime).order_by(Downtime.id.desc()).limit(limit)).all()


def outages(session: Session, *, until: datetime) -> list[tuple[datetime, datetime]]:
    """When each downtime that was no clock step began and ended, the latest first."""
    query = sa.select(Downtime.began_at, Downtime.ended_at).where(~Downtime.is_clock_step, Downtime.ended_at <= until)
    return [(began, ended) for began, ended in session.execute(query.order_by(Downtime.ended_at.desc()).limit(1000))]


def delete_downtimes_since(session: Session, moment: datetime) -> None:
    session.execute(sa.delete(Downtime).where(Downtime.ended_at >= moment))
