"""Reconciliation's checkpoint. It is saved with each page, so an interrupted run resumes where it stopped."""

from datetime import datetime

import msgspec
from sqlalchemy.orm import Session

from app.reconciliation.rules.list_cursor import ListCursor
from app.reconciliation.store.runs import CheckpointRow


class ListCheckpoint(msgspec.Struct):
    # The sweep under way, if any, and the latest activity that the last finished one saw.
    sweep: ListCursor | None = None
    swept_to: int | None = None
    in_order: bool = True
    backfill: ListCursor = ListCursor()


class Checkpoint(msgspec.Struct):
    lists: dict[str, ListCheckpoint] = {}
    first_run_at: datetime | None = None
    next_run_at: datetime | None = None
    last_progress_at: datetime | None = None
    last_success_at: datetime | None = None
    failing_since: datetime | None = None
    problem: str = ""
    key_refused: bool = False
    # A verified event has agreed with the environment that the key is set as.
    environment_confirmed: bool = False


def load(session: Session, account: str) -> Checkpoint:
    row = session.get(CheckpointRow, account, populate_existing=True)
    return msgspec.json.decode(row.data, type=Checkpoint) if row else Checkpoint()


def save(session: Session, account: str, checkpoint: Checkpoint) -> None:
    session.merge(CheckpointRow(account=account, data=msgspec.json.encode(checkpoint)))
