"""Where reconciliation stands. It is saved with each page, so an interrupted run loses nothing."""

from datetime import datetime

import msgspec
from sqlalchemy.orm import Session

from app.reconciliation.rules.list_cursor import Walk
from app.reconciliation.store.runs import Plan as PlanRow


class ListPlan(msgspec.Struct):
    # The sweep under way, if any, and the latest activity that the last finished one saw.
    sweep: Walk | None = None
    swept_to: int | None = None
    in_order: bool = True
    backfill: Walk = Walk()


class Plan(msgspec.Struct):
    lists: dict[str, ListPlan] = {}
    first_run_at: datetime | None = None
    next_run_at: datetime | None = None
    last_progress_at: datetime | None = None
    last_success_at: datetime | None = None
    failing_since: datetime | None = None
    problem: str = ""
    key_refused: bool = False


def load(session: Session, account: str) -> Plan:
    row = session.get(PlanRow, account, populate_existing=True)
    return msgspec.json.decode(row.data, type=Plan) if row else Plan()


def save(session: Session, account: str, plan: Plan) -> None:
    session.merge(PlanRow(account=account, data=msgspec.json.encode(plan)))
