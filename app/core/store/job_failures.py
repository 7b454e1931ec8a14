"""Background jobs whose latest runs have raised."""

from collections.abc import Sequence
from datetime import datetime

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, Session, mapped_column

from app.core.store.base import Base, OnStepBack, moving


class FailingJob(Base):
    __tablename__ = "failing_jobs"

    name: Mapped[str] = mapped_column(primary_key=True)
    first_at: Mapped[datetime] = moving(OnStepBack.SHIFT)
    last_at: Mapped[datetime] = moving(OnStepBack.SHIFT)
    problem: Mapped[str]


def failing_jobs(session: Session) -> Sequence[FailingJob]:
    return session.scalars(sa.select(FailingJob).execution_options(populate_existing=True)).all()


def delete_failing_job(session: Session, job: FailingJob) -> None:
    """Unless it has failed again meanwhile."""
    session.execute(sa.delete(FailingJob).where(FailingJob.name == job.name, FailingJob.last_at == job.last_at))
