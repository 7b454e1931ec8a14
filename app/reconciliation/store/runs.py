"""Tables for reconciliation's checkpoints, API calls, runs and findings."""

from collections.abc import Sequence
from datetime import datetime

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, Session, mapped_column

from app.core.store.base import Base, OnStepBack, exists_where, moving


class CheckpointRow(Base):
    """The JSON-encoded checkpoint for one API key, environment, URL and scope."""

    __tablename__ = "reconciliation_plans"

    account: Mapped[str] = mapped_column(primary_key=True)
    data: Mapped[bytes]


class ApiCall(Base):
    __tablename__ = "api_calls"

    id: Mapped[int] = mapped_column(primary_key=True)
    at: Mapped[datetime] = moving(OnStepBack.SHIFT, index=True)


class Run(Base):
    __tablename__ = "reconciliation_runs"

    id: Mapped[int] = mapped_column(primary_key=True)
    started_at: Mapped[datetime]
    finished_at: Mapped[datetime | None]
    calls: Mapped[int] = mapped_column(default=0)
    rows_read: Mapped[int] = mapped_column(default=0)
    discovered: Mapped[int] = mapped_column(default=0)
    healed: Mapped[int] = mapped_column(default=0)
    # Whether the sweep and the backfill both finished for every list.
    listed_all: Mapped[bool] = mapped_column(default=False)
    stopped_because: Mapped[str] = mapped_column(default="")


class Finding(Base):
    __tablename__ = "reconciliation_findings"
    __table_args__ = (sa.Index(None, "run_id", "document_id"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    run_id: Mapped[int] = mapped_column(sa.ForeignKey(Run.id, ondelete="CASCADE"))
    document_id: Mapped[str]
    what: Mapped[str]


def calls_since(session: Session, moment: datetime) -> tuple[int, datetime | None]:
    """The number of API calls after `moment`, and the time of the earliest."""
    used, first = session.execute(sa.select(sa.func.count(), sa.func.min(ApiCall.at)).where(ApiCall.at > moment)).one()
    return used, first


def delete_calls(session: Session, *, only: int | None = None) -> None:
    session.execute(sa.delete(ApiCall).where(sa.true() if only is None else ApiCall.id == only))


def latest_runs(session: Session, *, limit: int) -> Sequence[Run]:
    return session.scalars(sa.select(Run).order_by(Run.id.desc()).limit(limit)).all()


def findings_of(session: Session, run_id: int, *, limit: int) -> Sequence[Finding]:
    return session.scalars(sa.select(Finding).where(Finding.run_id == run_id).order_by(Finding.id).limit(limit)).all()


def has_finding(session: Session, run_id: int, document_id: str) -> bool:
    return exists_where(session, Finding.run_id == run_id, Finding.document_id == document_id)


def finish_interrupted(session: Session, *, now: datetime) -> None:
    interrupted = "The process stopped during this run. The next one carried on from there."
    session.execute(
        sa.update(Run).where(Run.finished_at.is_(None)).values(finished_at=now, stopped_because=interrupted)
    )


def delete_old(session: Session, *, calls_before: datetime, runs_before: datetime) -> None:
    session.execute(sa.delete(ApiCall).where(ApiCall.at < calls_before))
    session.execute(sa.delete(Run).where(Run.started_at < runs_before))


def found_anything_since(session: Session, moment: datetime) -> bool:
    """Whether a run has found a document, or a change to one, that no webhook had delivered."""
    return exists_where(session, Run.started_at >= moment, Run.discovered + Run.healed > 0)
