"""Starting reconciliation, by schedule or by hand, and saying how it stands."""

import logging
import time
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from app.boldsign.json_values import identifier
from app.core import leases
from app.core.rules.progress import Report
from app.core.store import counters
from app.core.store.base import reader
from app.core.store.counters import Key
from app.core.store.transactions import write_transaction
from app.documents.store.documents import titles_of
from app.errors import InputError, NotFoundError, StorageError
from app.reconciliation import api_settings, budget, checkpoints, merge, missed_events
from app.reconciliation.api_settings import Access
from app.reconciliation.budget import OutOfBudgetError
from app.reconciliation.clients.documents_api import ApiError
from app.reconciliation.store import runs, sync_state
from app.reconciliation.store.runs import Finding, Run
from app.reconciliation.store.sync_state import Check, Need
from app.reconciliation.sweep import Reconciler

log = logging.getLogger(__name__)

_LEASE = "reconciliation"
_LEASE_SECONDS = 30


class Status(NamedTuple):
    enabled: bool = False
    problem: str = ""
    key_refused: bool = False
    first_run_at: datetime | None = None
    last_progress_at: datetime | None = None
    last_success_at: datetime | None = None
    next_run_at: datetime | None = None
    running: bool = False
    access: Access | None = None
    calls_used: int = 0
    backfill_read: int = 0
    backfill_total: int = 0
    backfill_done: bool = False


def status() -> Status:
    if not api_settings.is_configured():
        return Status()
    try:
        access = api_settings.current()
    except InputError as mistake:
        return Status(problem=str(mistake))
    plan = checkpoints.load(reader(), access.account)
    walks = [place.backfill for place in plan.lists.values()]
    return Status(
        True,
        plan.problem,
        plan.key_refused,
        plan.first_run_at,
        # A run that always fails part of the way through gets nowhere, however many pages it reads first.
        min(filter(None, (plan.last_progress_at, plan.failing_since)), default=None),
        plan.last_success_at,
        plan.next_run_at,
        running=_is_due(plan, datetime.now(UTC)) or leases.is_held(_LEASE, timedelta(seconds=_LEASE_SECONDS)),
        access=access,
        calls_used=budget.used(),
        backfill_read=sum(min(walk.rows_read, walk.total or walk.rows_read) for walk in walks),
        backfill_total=sum(walk.total for walk in walks),
        backfill_done=bool(walks) and all(walk.at_end for walk in walks),
    )


def tick() -> None:
    """A run that fell due while signwatch was down, or has never happened, starts at once."""
    now = datetime.now(UTC)
    missed_events.review()
    if not api_settings.is_configured():
        return
    access = api_settings.current()
    is_due = _is_due(checkpoints.load(reader(), access.account), now)
    if not (is_due or (_opened(access) and budget.held_until() <= now and budget.used() < access.budget)):
        return
    with leases.claimed(_LEASE, seconds=_LEASE_SECONDS) as claim:
        # Asked again under the lease, because another worker may just have finished that run.
        if claim and _is_due(checkpoints.load(reader(), access.account), now):
            if reason := _run(access, claim, lambda *progress: None, full=False).stopped_because:
                log.warning("Reconciliation stopped early. %s", reason)
        elif claim:
            with suppress(OutOfBudgetError):
                for document_id in _opened(access):
                    _fetch_opened(access, document_id)


def run_now(report: Report, *, full: bool = False) -> Run:
    """Waits for any run that is under way."""
    access = api_settings.current()
    while True:
        with leases.claimed(_LEASE, seconds=_LEASE_SECONDS) as claim:
            if claim:
                return _run(access, claim, report, full=full)
        report("Waiting for the run that is under way", 0, None)
        time.sleep(0.2)


def request_run() -> None:
    api_settings.current()
    with write_transaction() as session:
        counters.write(session, Key.RECONCILIATION_REQUESTED, 1)


def refresh(document_id: str) -> None:
    """Fetches one document at once."""
    access, document_id = api_settings.current(), identifier(document_id)
    with access.client_for_one_call() as client:
        reply = client.properties(document_id)
    with write_transaction() as session:
        merge.take_properties(session, document_id, reply, access.environment, None, now=datetime.now(UTC))
    if reply is None:
        raise NotFoundError(
            "BoldSign gave this key no such document. It may be deleted, another user's, or in the other environment."
        )


def note_opened(document_id: str) -> Check | None:
    """Returns its check. A history that was waiting for spare budget goes to the front."""
    check = reader().get(Check, document_id)
    if check and check.need and not (check.is_awaited or check.history_at or check.failed_at):
        # The page must open even when this cannot be written.
        with suppress(StorageError), write_transaction(timeout=0.2) as session:
            check = session.get_one(Check, document_id)
            check.need = int(Need.OPENED)
    return check


def is_history_awaited(document_id: str) -> bool:
    check = reader().get(Check, identifier(document_id))
    return check is not None and check.is_awaited


def latest_runs() -> Sequence[Run]:
    return runs.latest_runs(reader(), limit=10)


def histories_waiting(access: Access) -> int:
    return sync_state.count_needing(reader(), access.environment)


def sender_outside_scope(status: Status) -> str | None:
    """Someone whose documents arrive by webhook but are not in the key owner's list."""
    if not (status.access and status.backfill_done and status.last_success_at) or status.access.whole_account:
        return None
    return sync_state.unlisted_sender(
        reader(), status.access.environment, before=status.last_success_at - timedelta(minutes=5)
    )


def run_detail(run_id: int) -> tuple[Run, Sequence[Finding], dict[str, str]]:
    if not (run := reader().get(Run, run_id)):
        raise NotFoundError("That run is no longer kept. Runs are kept for 30 days.")
    findings = runs.findings_of(reader(), run_id, limit=500)
    return run, findings, titles_of(reader(), {finding.document_id for finding in findings})


def _is_due(plan: checkpoints.Plan, now: datetime) -> bool:
    is_planned = plan.next_run_at and now < plan.next_run_at
    return not is_planned or bool(counters.read(reader(), Key.RECONCILIATION_REQUESTED))


def _opened(access: Access) -> list[str]:
    return sync_state.needing(reader(), access.environment, Need.OPENED, now=datetime.now(UTC), limit=1)


def _fetch_opened(access: Access, document_id: str) -> None:
    now = datetime.now(UTC)
    try:
        refresh(document_id)
    except (ApiError, InputError, NotFoundError):
        # Or the next tick would spend another call on it.
        with write_transaction() as session:
            sync_state.postpone(session, document_id, access.environment, now=now)


def _run(access: Access, claim: leases.Claim, report: Report, *, full: bool) -> Run:
    with access.client() as client:
        return Reconciler(access, client, claim, report).run(full=full)
