"""Starts reconciliation runs, on schedule or on request, and reports their status."""

import logging
import time
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from app.boldsign.facts import Environment
from app.boldsign.json_values import identifier
from app.core import leases
from app.core.rules.progress import ProgressCallback
from app.core.store import counters
from app.core.store.counters import Key
from app.core.store.transactions import reader, write_transaction
from app.documents.store.documents import titles_of
from app.errors import InputError, NotFoundError, StorageError, UnchangedError
from app.reconciliation import api_settings, budget, checkpoints, merge, missed_events
from app.reconciliation.api_settings import ApiSettings
from app.reconciliation.budget import OutOfBudgetError
from app.reconciliation.clients.documents_api import ApiError
from app.reconciliation.rules.missed_events import STALLED_AFTER
from app.reconciliation.store import runs, sync_state
from app.reconciliation.store.environments import verified_environments
from app.reconciliation.store.runs import Finding, Run
from app.reconciliation.store.sync_state import FetchPriority, SyncState
from app.reconciliation.sweep import Reconciler

log = logging.getLogger(__name__)

_LEASE = "reconciliation"
_LEASE_SECONDS = 30


class ReconciliationStatus(NamedTuple):
    enabled: bool = False
    problem: str = ""
    key_refused: bool = False
    first_run_at: datetime | None = None
    last_progress_at: datetime | None = None
    last_success_at: datetime | None = None
    next_run_at: datetime | None = None
    running: bool = False
    api: ApiSettings | None = None
    calls_used: int = 0
    backfill_read: int = 0
    backfill_total: int = 0
    backfill_done: bool = False

    def is_working_in(self, environment: Environment, now: datetime) -> bool:
        """Whether this environment's documents have been listed lately, with no fault since."""
        is_recent = self.last_success_at is not None and now - self.last_success_at < STALLED_AFTER
        return is_recent and not self.problem and self.api is not None and self.api.environment is environment


def status() -> ReconciliationStatus:
    if not api_settings.is_configured():
        return ReconciliationStatus()
    try:
        api = api_settings.current()
    except InputError as error:
        return ReconciliationStatus(problem=str(error))
    checkpoint = checkpoints.load(reader(), api.account)
    positions = [progress.backfill for progress in checkpoint.lists.values()]
    return ReconciliationStatus(
        True,
        checkpoint.problem,
        checkpoint.key_refused,
        checkpoint.first_run_at,
        # Pages read by runs that keep failing do not count as progress.
        min(filter(None, (checkpoint.last_progress_at, checkpoint.failing_since)), default=None),
        checkpoint.last_success_at,
        checkpoint.next_run_at,
        running=_is_due(checkpoint, datetime.now(UTC)) or leases.is_held(_LEASE, timedelta(seconds=_LEASE_SECONDS)),
        api=api,
        calls_used=budget.used(),
        backfill_read=sum(min(position.rows_read, position.total or position.rows_read) for position in positions),
        backfill_total=sum(position.total for position in positions),
        backfill_done=bool(positions) and all(position.at_end for position in positions),
    )


def tick() -> None:
    """Starts a run if one is due or overdue; between runs, fetches the histories of documents that users opened."""
    now = datetime.now(UTC)
    missed_events.review()
    # Settings that cannot be used are reported by `status`.
    if (api := api_settings.usable()) is None:
        return
    is_due = _is_due(checkpoints.load(reader(), api.account), now)
    if not (is_due or (_opened_documents(api) and budget.held_until() <= now and budget.used() < api.budget)):
        return
    with leases.claimed(_LEASE, seconds=_LEASE_SECONDS) as claim:
        # Checked again under the lease, because another worker may just have finished the due run.
        if claim and _is_due(checkpoints.load(reader(), api.account), now):
            if reason := _run(api, claim, lambda *progress: None, full=False).stopped_because:
                log.warning("Reconciliation stopped early. %s", reason)
        elif claim:
            with suppress(OutOfBudgetError):
                for document_id in _opened_documents(api):
                    _fetch_opened(api, document_id)


def run_now(report: ProgressCallback, *, full: bool = False) -> Run:
    """Runs reconciliation in this process, after waiting for any run that is under way."""
    api = api_settings.current()
    while True:
        with leases.claimed(_LEASE, seconds=_LEASE_SECONDS) as claim:
            if claim:
                return _run(api, claim, report, full=full)
        report("Waiting for the run that is under way", 0, None)
        time.sleep(0.2)


def request_run() -> None:
    budget.require(api_settings.current().budget)
    with write_transaction() as session:
        if counters.read(session, Key.RECONCILIATION_REQUESTED):
            raise UnchangedError("Nothing changed: a run is already waiting to start.")
        counters.write(session, Key.RECONCILIATION_REQUESTED, 1)


def refresh(document_id: str) -> None:
    """Fetches one document from the API and merges it, outside any run."""
    api, document_id = api_settings.current(), identifier(document_id)
    its = verified_environments(reader(), [document_id]).get(document_id, api.environment)
    if its is not api.environment:
        raise InputError(f"This is a {its} document, and the API key is set as {api.environment}. Nothing was fetched.")
    with api.client_for_one_call() as client:
        reply = client.properties(document_id)
    with write_transaction() as session:
        merge.merge_properties(session, document_id, reply, api.environment, None, now=datetime.now(UTC))
    if reply is None:
        raise NotFoundError(
            "BoldSign gave this key no such document. It may be deleted, another user's, or in the other environment."
        )


def record_opened(document_id: str) -> SyncState | None:
    """Moves a viewed document's pending first history fetch to the front of the queue. Returns its sync state."""
    sync = reader().get(SyncState, document_id)
    if sync and sync.need and not (sync.is_awaited or sync.history_at or sync.failed_at):
        # The document's page must load even when this write fails.
        with suppress(StorageError), write_transaction(timeout=0.2) as session:
            sync = session.get_one(SyncState, document_id)
            sync.need = int(FetchPriority.OPENED)
    return sync


def latest_runs() -> Sequence[Run]:
    return runs.latest_runs(reader(), limit=10)


def histories_waiting(api: ApiSettings) -> int:
    return sync_state.count_to_fetch(reader(), api.environment)


def sender_outside_scope(status: ReconciliationStatus) -> str | None:
    """A sender whose documents arrive by webhook but are missing from the API key owner's lists."""
    if not (status.api and status.backfill_done and status.last_success_at) or status.api.whole_account:
        return None
    return sync_state.unlisted_sender(
        reader(), status.api.environment, before=status.last_success_at - timedelta(minutes=5)
    )


def run_detail(run_id: int) -> tuple[Run, Sequence[Finding], dict[str, str]]:
    if not (run := reader().get(Run, run_id)):
        raise NotFoundError("That run is no longer kept. Runs are kept for 30 days.")
    findings = runs.findings_of(reader(), run_id, limit=500)
    return run, findings, titles_of(reader(), {finding.document_id for finding in findings})


def _is_due(checkpoint: checkpoints.Checkpoint, now: datetime) -> bool:
    is_scheduled = checkpoint.next_run_at and now < checkpoint.next_run_at
    return not is_scheduled or bool(counters.read(reader(), Key.RECONCILIATION_REQUESTED))


def _opened_documents(api: ApiSettings) -> list[str]:
    return sync_state.to_fetch(reader(), api.environment, FetchPriority.OPENED, now=datetime.now(UTC), limit=1)


def _fetch_opened(api: ApiSettings, document_id: str) -> None:
    now = datetime.now(UTC)
    try:
        refresh(document_id)
    except (ApiError, InputError, NotFoundError):
        # Postponed so that the next tick does not spend another call on the same document.
        with write_transaction() as session:
            sync_state.postpone(session, document_id, api.environment, now=now)


def _run(api: ApiSettings, claim: leases.Claim, report: ProgressCallback, *, full: bool) -> Run:
    with api.client() as client:
        return Reconciler(api, client, claim, report).run(full=full)
