"""Whether this process can store deliveries and is running its jobs."""

import logging
import secrets
import time
from contextlib import suppress
from datetime import datetime, timedelta

import sqlalchemy as sa

from app.core.concurrency import SingleFlight
from app.core.context import background_context, per_app, this_app
from app.core.store import counters
from app.core.store.counters import Key
from app.core.store.transactions import Lane, reader, write_transaction
from app.errors import StorageError
from app.events.store.events import last_verified
from app.events.store.ingest import store_and_delete_samples

log = logging.getLogger(__name__)

_JOBS_STALLED_AFTER = 30
# The health check needs no login, so its test write is limited to one per this many seconds.
_PROBE_EVERY = 1
_PROBE_TIMEOUT = 3
# Each sample leaves a dead row on PostgreSQL, so they are rare and small until something has failed.
_SAMPLE_EVERY = 60
_USUAL_SAMPLES = (500,)
_AFTER_A_FAILURE = (1900, 1900, 1900, 1900, 16_000)
# Long enough to take in BoldSign's first retry.
_REFUSING_AFTER = timedelta(seconds=45)


class _RollbackError(Exception):
    pass


class StorageHealth:
    def __init__(self) -> None:
        self._app = this_app()
        self._test = SingleFlight(self._write)
        self._sampled_at = float("-inf")
        self._test_passed = True
        # The first and the latest of the 503s since a delivery was last stored.
        self._refused: tuple[datetime, datetime] | None = None

    def record_refusal(self, at: datetime) -> None:
        self._refused, self._sampled_at = (self._refused[0] if self._refused else at, at), float("-inf")

    def can_write(self) -> bool:
        """Whether a test write works. After any failure, the test is as demanding as several deliveries."""
        return self._test.run(seconds=_PROBE_TIMEOUT + 1, every=_PROBE_EVERY) and self._test_passed

    def takes_deliveries(self) -> bool:
        """Also False while real deliveries keep getting 503, whatever the test write says."""
        can_write, refused = self.can_write(), self._refused
        return can_write and not (refused and refused[1] - refused[0] >= _REFUSING_AFTER)

    def _write(self) -> None:
        refused, had_failed, started = self._refused, not self._test_passed, time.monotonic()
        is_due = had_failed or started - self._sampled_at >= _SAMPLE_EVERY
        try:
            with background_context(self._app):
                with write_transaction(Lane.DELIVERIES, timeout=_PROBE_TIMEOUT) as session:
                    # SQLite skips a write that changes nothing.
                    counters.write(session, Key.WRITE_PROBE, secrets.randbits(31))
                    if is_due:
                        self._sampled_at = started
                        store_and_delete_samples(session, _AFTER_A_FAILURE if had_failed or refused else _USUAL_SAMPLES)
                was_stored = refused and any(at > refused[1] for at in last_verified(reader()).values())
        except (StorageError, sa.exc.DBAPIError) as error:
            if not had_failed:
                log.error("A test write failed. %s", error)
            self._test_passed = False
            return
        # The test speaks for the refused deliveries only if it shared their fault.
        if (was_stored or had_failed or time.monotonic() - started > _PROBE_TIMEOUT) and self._refused == refused:
            self._refused = None
        self._test_passed = True


storage_health = per_app(StorageHealth)
_ran_at = per_app(dict[str, float])


def record_jobs_running() -> None:
    _ran_at()["jobs"] = time.monotonic()


def is_healthy() -> bool:
    is_running = time.monotonic() - _ran_at().get("jobs", float("-inf")) < _JOBS_STALLED_AFTER
    return is_running and storage_health().can_write()


def try_writing() -> None:
    """Raises StorageError if a test write fails. It is rolled back, so it cannot detect that SQLite's disk is full."""
    try:
        with suppress(_RollbackError), write_transaction(Lane.DELIVERIES) as session:
            store_and_delete_samples(session, _AFTER_A_FAILURE)
            raise _RollbackError
    except sa.exc.IntegrityError as error:
        raise StorageError(f"The database does not take an event: {str(error.orig).splitlines()[0]}") from error
