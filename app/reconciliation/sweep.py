"""One run of reconciliation, with the most pressing work first."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta

from sqlalchemy.orm import Session

from app.core import clock
from app.core.concurrency import give_way
from app.core.leases import Claim
from app.core.rules.progress import Report
from app.core.store import counters
from app.core.store.base import reader
from app.core.store.counters import Key
from app.core.store.transactions import write_transaction
from app.documents import projector
from app.errors import InputError
from app.reconciliation import budget, checkpoints, merge, missed_events
from app.reconciliation.api_settings import Access
from app.reconciliation.budget import OutOfBudgetError
from app.reconciliation.checkpoints import ListPlan
from app.reconciliation.clients.documents_api import ApiError, Client
from app.reconciliation.rules.api_replies import Listing
from app.reconciliation.rules.list_cursor import Walk, has_caught_up, step
from app.reconciliation.store import runs, sync_state
from app.reconciliation.store.runs import Run
from app.reconciliation.store.sync_state import Need

# How much of the hour's budget may be gone for each kind of work still to go ahead.
_FOR_SWEEPS, _FOR_DIFFERENCES, _FOR_BACKFILL, _SPARE = 1.0, 0.9, 0.8, 0.5
_OLD_HISTORIES_A_RUN = 100
_RETRY_AFTER = timedelta(minutes=5)
_RUNS_KEPT = timedelta(days=30)


def _now() -> datetime:
    return datetime.now(UTC)


class Reconciler:
    def __init__(self, access: Access, client: Client, claim: Claim, report: Report) -> None:
        self._access = access
        self._client = client
        self._claim = claim
        self._report = report
        self._plan = checkpoints.load(reader(), access.account)
        self._run = Run(started_at=_now())
        self._faults: dict[str, ApiError] = {}

    def run(self, *, full: bool) -> Run:
        plan, started = self._plan, self._run.started_at
        plan.first_run_at = plan.first_run_at or started
        for name in self._access.lists:
            place = plan.lists.setdefault(name, ListPlan())
            if full and place.backfill.at_end:
                place.backfill = Walk()
        trusted = clock.trusted_now()
        with write_transaction() as session:
            counters.write(session, Key.RECONCILIATION_REQUESTED, 0)
            runs.finish_interrupted(session, now=started)
            if trusted:
                runs.delete_old(session, calls_before=trusted - budget.HOUR, runs_before=trusted - _RUNS_KEPT)
        self._save()
        # Or events that are stored but not yet read would look like differences.
        projector.catch_up(self._claim.keep)
        next_run_at = started + self._access.sweep_every
        try:
            self._work()
            plan.problem, plan.key_refused = "", False
        except OutOfBudgetError as pause:
            self._run.stopped_because = str(pause)
            next_run_at = next_run_at if self._run.listed_all else pause.until
            if self._run.calls:
                plan.problem, plan.key_refused = "", False
        except (ApiError, InputError) as error:
            status = getattr(error, "status", None)
            plan.problem = self._run.stopped_because = str(error)
            plan.key_refused = status in (401, 402, 403)
            next_run_at = budget.held_until() if status == 429 else min(next_run_at, _now() + _RETRY_AFTER)
        plan.failing_since = (plan.failing_since or started) if plan.problem else None
        plan.next_run_at, self._run.finished_at = next_run_at, _now()
        self._save()
        missed_events.review()
        return self._run

    def _work(self) -> None:
        try:
            self._take_steps()
        except OutOfBudgetError:
            # That is no failure, so it must not hide one.
            if not self._faults:
                raise
        if self._faults:
            raise next(iter(self._faults.values()))

    def _take_steps(self) -> None:
        self._each_list(self._sweep)
        if not self._faults:
            self._plan.last_success_at = _now()
            self._run.listed_all = all(place.backfill.at_end for place in self._plan.lists.values())
        self._fetch_needed(Need.OPENED, Need.DIFFERENT, share=_FOR_DIFFERENCES)
        self._each_list(self._backfill)
        self._run.listed_all = not self._faults
        self._fetch_needed(Need.DIFFERENT, share=_FOR_DIFFERENCES)
        self._recheck()
        with suppress(OutOfBudgetError):
            self._fetch_needed(Need.UNCONFIRMED, share=_SPARE)
            for document_id in sync_state.needing(
                reader(), self._access.environment, Need.BACKFILLED, now=_now(), limit=_OLD_HISTORIES_A_RUN
            ):
                self._fetch(document_id, _SPARE)

    def _each_list(self, read: Callable[[str], None]) -> None:
        """A fault in an on-behalf list is reported at the end, and holds up nothing else."""
        main, *others = self._access.lists
        read(main)
        for name in others:
            try:
                if name not in self._faults:
                    read(name)
            except ApiError as error:
                if error.status in (402, 429):
                    raise
                self._faults[name] = error

    def _sweep(self, name: str) -> None:
        place = self._plan.lists[name]
        while True:
            walk = place.sweep or Walk()
            listing = self._page(name, walk, _FOR_SWEEPS)
            walk, is_first = step(walk, listing), place.swept_to is None
            with self._saving() as session:
                had_news = self._take(session, listing, is_backfill=is_first)
                is_done = has_caught_up(walk, place.swept_to, page_had_news=had_news, was_in_order=place.in_order)
                place.sweep = None if is_done else walk
                if is_first or walk.at_end:
                    place.backfill = walk
                if is_done:
                    place.swept_to, place.in_order = min(walk.newest, int(_now().timestamp())), walk.in_order
            self._report("Sweeping", self._run.rows_read, self._run.rows_read if is_done else None)
            if is_done:
                return

    def _backfill(self, name: str) -> None:
        place = self._plan.lists[name]
        while not place.backfill.at_end:
            listing = self._page(name, place.backfill, _FOR_BACKFILL)
            with self._saving() as session:
                self._take(session, listing, is_backfill=True)
                place.backfill = step(place.backfill, listing)
            self._report(
                "Listing every document", min(place.backfill.rows_read, place.backfill.total), place.backfill.total
            )

    def _recheck(self) -> None:
        """Expiry, extension and deletion move no activity date, so no sweep would meet them."""
        environment, most = self._access.environment, self._access.budget
        due = sync_state.open_and_unchecked(reader(), environment, since=_now() - timedelta(days=1), limit=most)
        due += sync_state.unreadable_since(reader(), environment, _now() - timedelta(days=7), limit=most)
        for done, document_id in enumerate(due, 1):
            self._fetch(document_id, _FOR_BACKFILL)
            self._report("Rechecking open documents", done, len(due))

    def _fetch_needed(self, *needs: Need, share: float) -> None:
        environment = self._access.environment
        done, total = 0, sync_state.count_needing(reader(), environment, needs[-1])
        for need in needs:
            while document_ids := sync_state.needing(reader(), environment, need, now=_now(), limit=100):
                for document_id in document_ids:
                    self._fetch(document_id, share)
                    done += 1
                    self._report("Fetching histories", done, total)

    def _page(self, name: str, walk: Walk, share: float) -> Listing:
        self._spend(share)
        try:
            return self._client.page_of(name, walk)
        except ApiError as error:
            # Not every plan or user has on-behalf documents. The main list has already vouched for the key.
            if name.startswith("behalfList") and walk.page == 1 and error.status in (400, 401, 403, 404):
                return Listing([], is_full=False, total=0, sorted_by="")
            raise

    def _take(self, session: Session, listing: Listing, *, is_backfill: bool) -> bool:
        self._plan.last_progress_at = now = _now()
        return merge.take_rows(
            session, listing.rows, self._access.environment, self._run, now=now, is_backfill=is_backfill
        )

    def _fetch(self, document_id: str, share: float) -> None:
        self._spend(share)
        asked_at = _now()
        try:
            reply = self._client.properties(document_id)
        except ApiError as error:
            if error.status not in (None, 402, 429):
                # It rests for a while, so that one document that always fails cannot hold them up.
                with write_transaction() as session:
                    sync_state.postpone(session, document_id, self._access.environment, now=asked_at)
            raise
        with self._saving() as session:
            merge.take_properties(session, document_id, reply, self._access.environment, self._run, now=asked_at)
            self._plan.last_progress_at = asked_at

    def _spend(self, share: float) -> None:
        give_way()
        budget.spend(self._access.budget, share=share)
        self._run.calls += 1

    def _save(self) -> None:
        with self._saving():
            pass

    @contextmanager
    def _saving(self) -> Iterator[Session]:
        """What a reply taught us is saved together with our place, or not at all."""
        with write_transaction() as session:
            self._claim.renew(session)
            self._run = session.merge(self._run)
            yield session
            checkpoints.save(session, self._access.account, self._plan)
