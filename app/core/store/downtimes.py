"""The gaps in which no signwatch process ran."""

from collections.abc import Sequence
from datetime import datetime

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, Session, mapped_column

from app.core.store.base import Base


class Downtime(Base):
    __tablename__ = "downtimes"

    id: Mapped[int] = mapped_column(primary_key=True)
    began_at: Mapped[datetime]
    ended_at: Mapped[datetime]
    # A process was alive across the gap. The host may have been suspended, so the gap is still shown as downtime.
    is_clock_step: Mapped[bool] = mapped_column(default=False)


def latest_downtimes(session: Session, *, limit: int) -> Sequence[Downtime]:
    return session.scalars(sa.select(Downtime).order_by(Downtime.id.desc()).limit(limit)).all()


def outages(session: Session, *, until: datetime) -> list[tuple[datetime, datetime]]:
    """(began, ended) of each downtime that was not a clock step, the latest first."""
    query = sa.select(Downtime.began_at, Downtime.ended_at).where(~Downtime.is_clock_step, Downtime.ended_at <= until)
    return [(began, ended) for began, ended in session.execute(query.order_by(Downtime.ended_at.desc()).limit(1000))]


def delete_downtimes_since(session: Session, moment: datetime) -> None:
    session.execute(sa.delete(Downtime).where(Downtime.ended_at >= moment))


def downtime_since(session: Session, since: datetime) -> list[tuple[datetime, datetime]]:
    query = sa.select(Downtime.began_at, Downtime.ended_at).where(Downtime.ended_at >= since)
    return [(began, ended) for began, ended in session.execute(query.limit(1000))]
