"""One reconciliation run: sweeps recent activity, backfills the lists and fetches histories, in priority order."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta

from sqlalchemy.orm import Session

from app.core import clock
from app.core.concurrency import yield_to_loop
from app.core.leases import Claim
from app.core.rules.progress import ProgressCallback
from app.core.store import counters
from app.core.store.counters import Key
from app.core.store.transactions import reader, write_transaction
from app.documents import projector
from app.errors import InputError
from app.reconciliation import budget, checkpoints, environment_check, merge, missed_events
from app.reconciliation.api_settings import ApiSettings
from app.reconciliation.budget import OutOfBudgetError
from app.reconciliation.checkpoints import ListCheckpoint
from app.reconciliation.clients.documents_api import ApiClient, ApiError
from app.reconciliation.rules.api_replies import ListPage
from app.reconciliation.rules.list_cursor import ListCursor, advance, has_caught_up
from app.reconciliation.rules.rate_limits import HOUR
from app.reconciliation.store import runs, sync_state
from app.reconciliation.store.environments import verified_environments
from app.reconciliation.store.runs import Run
from app.reconciliation.store.sync_state import FetchPriority

# Each kind of work stops once this fraction of the hourly budget is spent.
_FOR_SWEEPS, _FOR_DIFFERENCES, _FOR_BACKFILL, _SPARE = 1.0, 0.9, 0.8, 0.5
_BACKFILLED_HISTORIES_PER_RUN = 100
_RETRY_AFTER = timedelta(minutes=5)
_RUNS_KEPT = timedelta(days=30)


def _now() -> datetime:
    return datetime.now(UTC)


class Reconciler:
    def __init__(self, api: ApiSettings, client: ApiClient, claim: Claim, report: ProgressCallback) -> None:
        self._api = api
        self._client = client
        self._claim = claim
        self._report = report
        self._checkpoint = checkpoints.load(reader(), api.account)
        self._run = Run(started_at=_now())
        self._list_errors: dict[str, ApiError] = {}

    def run(self, *, full: bool) -> Run:
        checkpoint, started = self._checkpoint, self._run.started_at
        checkpoint.first_run_at = checkpoint.first_run_at or started
        for name in self._api.lists:
            progress = checkpoint.lists.setdefault(name, ListCheckpoint())
            if full and progress.backfill.at_end:
                progress.backfill = ListCursor()
        trusted = clock.trusted_now()
        with write_transaction() as session:
            counters.write(session, Key.RECONCILIATION_REQUESTED, 0)
            runs.finish_interrupted(session, now=started)
            if trusted:
                runs.delete_old(session, calls_before=trusted - HOUR, runs_before=trusted - _RUNS_KEPT)
        self._save()
        # Folds pending events first, because unfolded ones would look like differences from the API.
        projector.catch_up(self._claim.keep_alive)
        next_run_at = started + self._api.sweep_every
        try:
            self._work()
            checkpoint.problem, checkpoint.key_refused = "", False
        except OutOfBudgetError as pause:
            self._run.stopped_because = str(pause)
            next_run_at = next_run_at if self._run.listed_all else pause.until
            if self._run.calls:
                checkpoint.problem, checkpoint.key_refused = "", False
        except (ApiError, InputError) as error:
            status = getattr(error, "status", None)
            checkpoint.problem = self._run.stopped_because = str(error)
            checkpoint.key_refused = status in (401, 402, 403)
            next_run_at = budget.held_until() if status == 429 else min(next_run_at, _now() + _RETRY_AFTER)
        checkpoint.failing_since = (checkpoint.failing_since or started) if checkpoint.problem else None
        checkpoint.next_run_at, self._run.finished_at = next_run_at, _now()
        self._save()
        missed_events.review()
        return self._run

    def _work(self) -> None:
        try:
            self._run_steps()
        except OutOfBudgetError:
            # Running out of budget is not a failure, so it must not mask a list's error.
            if not self._list_errors:
                raise
        if self._list_errors:
            raise next(iter(self._list_errors.values()))

    def _run_steps(self) -> None:
        self._each_list(self._sweep)
        if not self._list_errors:
            self._checkpoint.last_success_at = _now()
            self._run.listed_all = all(progress.backfill.at_end for progress in self._checkpoint.lists.values())
        self._fetch_needed(FetchPriority.OPENED, FetchPriority.DIFFERENT, share=_FOR_DIFFERENCES)
        self._each_list(self._backfill)
        self._run.listed_all = not self._list_errors
        self._fetch_needed(FetchPriority.DIFFERENT, share=_FOR_DIFFERENCES)
        self._recheck()
        with suppress(OutOfBudgetError):
            self._fetch_needed(FetchPriority.UNCONFIRMED, share=_SPARE)
            for document_id in sync_state.to_fetch(
                reader(),
                self._api.environment,
                FetchPriority.BACKFILLED,
                now=_now(),
                limit=_BACKFILLED_HISTORIES_PER_RUN,
            ):
                self._fetch(document_id, _SPARE)

    def _each_list(self, read: Callable[[str], None]) -> None:
        """Calls `read` for each list. An on-behalf list's error, except 402 or 429, is deferred to the run's end."""
        main, *others = self._api.lists
        read(main)
        for name in others:
            try:
                if name not in self._list_errors:
                    read(name)
            except ApiError as error:
                if error.status in (402, 429):
                    raise
                self._list_errors[name] = error

    def _sweep(self, name: str) -> None:
        progress = self._checkpoint.lists[name]
        while True:
            position = progress.sweep or ListCursor()
            listing = self._page(name, position, _FOR_SWEEPS)
            position, is_first = advance(position, listing), progress.swept_to is None
            with self._saving() as session:
                had_changes = self._merge(session, listing, is_backfill=is_first)
                is_done = has_caught_up(
                    position, progress.swept_to, page_had_changes=had_changes, was_in_order=progress.in_order
                )
                progress.sweep = None if is_done else position
                if is_first or position.at_end:
                    progress.backfill = position
                if is_done:
                    progress.swept_to = min(position.newest, int(_now().timestamp()))
                    progress.in_order = position.in_order
            self._report("Sweeping", self._run.rows_read, self._run.rows_read if is_done else None)
            if is_done:
                return

    def _backfill(self, name: str) -> None:
        progress = self._checkpoint.lists[name]
        while not progress.backfill.at_end:
            listing = self._page(name, progress.backfill, _FOR_BACKFILL)
            with self._saving() as session:
                self._merge(session, listing, is_backfill=True)
                progress.backfill = advance(progress.backfill, listing)
            total = progress.backfill.total
            self._report("Listing every document", min(progress.backfill.rows_read, total), total)

    def _recheck(self) -> None:
        """Refetches open and unreadable documents: expiry, extension and deletion leave the activity date as is."""
        environment, most = self._api.environment, self._api.budget
        due = sync_state.open_and_unchecked(reader(), environment, since=_now() - timedelta(days=1), limit=most)
        due += sync_state.unreadable_since(reader(), environment, _now() - timedelta(days=7), limit=most)
        for done, document_id in enumerate(due, 1):
            self._fetch(document_id, _FOR_BACKFILL)
            self._report("Rechecking open documents", done, len(due))

    def _fetch_needed(self, *priorities: FetchPriority, share: float) -> None:
        environment = self._api.environment
        done, total = 0, sync_state.count_to_fetch(reader(), environment, priorities[-1])
        for need in priorities:
            while document_ids := sync_state.to_fetch(reader(), environment, need, now=_now(), limit=100):
                for document_id in document_ids:
                    self._fetch(document_id, share)
                    done += 1
                    self._report("Fetching histories", done, total)

    def _page(self, name: str, position: ListCursor, share: float) -> ListPage:
        call_id = self._spend(share)
        try:
            listing = self._client.page_of(name, position)
        except ApiError as error:
            # Not every subscription or user has on-behalf lists. The main list has already shown that the key works.
            if name.startswith("behalfList") and position.page == 1 and error.status in (400, 401, 403, 404):
                return ListPage([], is_full=False, total=0, sorted_by="")
            if error.is_refusal:
                # Or the retries of a wrong setting would leave nothing for the right one.
                budget.refund(call_id)
            raise
        if not self._checkpoint.environment_confirmed:
            listed = verified_environments(reader(), [row.document_id for row in listing.rows])
            self._checkpoint.environment_confirmed = environment_check.confirm(
                self._api.environment, listed, self._client
            )
        return listing

    def _merge(self, session: Session, listing: ListPage, *, is_backfill: bool) -> bool:
        self._checkpoint.last_progress_at = now = _now()
        return merge.merge_rows(
            session, listing.rows, self._api.environment, self._run, now=now, is_backfill=is_backfill
        )

    def _fetch(self, document_id: str, share: float) -> None:
        self._spend(share)
        asked_at = _now()
        try:
            reply = self._client.properties(document_id)
        except ApiError as error:
            if error.status not in (None, 402, 429):
                # Postponed so that one document that always fails cannot block the rest of the queue.
                with write_transaction() as session:
                    sync_state.postpone(session, document_id, self._api.environment, now=asked_at)
            raise
        with self._saving() as session:
            merge.merge_properties(session, document_id, reply, self._api.environment, self._run, now=asked_at)
            self._checkpoint.last_progress_at = asked_at

    def _spend(self, share: float) -> int:
        yield_to_loop()
        call_id = budget.spend(self._api.budget, share=share)
        self._run.calls += 1
        return call_id

    def _save(self) -> None:
        with self._saving():
            pass

    @contextmanager
    def _saving(self) -> Iterator[Session]:
        """A transaction that also renews the lease and saves the run and checkpoint, so they match the merged data."""
        with write_transaction() as session:
            self._claim.renew(session)
            self._run = session.merge(self._run)
            yield session
            checkpoints.save(session, self._api.account, self._checkpoint)
