"""Logs and records the failures of background work, so that a job which keeps failing can be reported."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from app.core.context import per_app
from app.core.leases import LeaseLostError
from app.core.store.job_failures import FailingJob, delete_failing_job, failing_jobs
from app.core.store.transactions import reader, storage_errors, write_transaction
from app.errors import SignwatchError, StorageError

log = logging.getLogger(__name__)

_RECORD_EVERY = timedelta(seconds=30)
# A worker that does not get a job's lease skips the work and succeeds, so one success does not end a failure.
_OVER_AFTER = timedelta(minutes=2)
_succeeded_at = per_app(dict[str, datetime])
_recorded_at = per_app(dict[str, datetime])


class JobFailure(NamedTuple):
    first_at: datetime
    last_at: datetime
    problem: str


@dataclass
class Run:
    succeeded: bool = False


@contextmanager
def recording(name: str) -> Iterator[Run]:
    """Records what the block raises, instead of passing it on."""
    run = Run()
    try:
        with storage_errors():
            yield run
    except LeaseLostError:
        log.info("Another process has taken over the %s job", name)
    except Exception as error:
        reader().close()
        _record_failure(name, error)
    else:
        run.succeeded, _succeeded_at()[name] = True, datetime.now(UTC)


def recorded() -> dict[str, JobFailure]:
    return {job.name: JobFailure(job.first_at, job.last_at, job.problem) for job in failing_jobs(reader())}


def failing() -> dict[str, JobFailure]:
    """As `recorded`, once the jobs that this process has seen working again are forgotten."""
    for job in failing_jobs(reader()):
        if _succeeded_at().get(job.name, job.last_at) >= job.last_at + _OVER_AFTER:
            with write_transaction() as session:
                delete_failing_job(session, job)
    return recorded()


def _record_failure(name: str, error: Exception) -> None:
    now, before, is_ours = datetime.now(UTC), _recorded_at().get(name), isinstance(error, SignwatchError)
    if before and abs(now - before) < _RECORD_EVERY:
        return
    _recorded_at()[name] = now
    if before is None or _succeeded_at().get(name, before) >= before + _OVER_AFTER:
        log.error("The %s job is failing. %s", name, error if is_ours else "", exc_info=not is_ours)
    # The text of an unexpected error could hold a signer's details or a credential.
    problem = str(error) if is_ours else f"The error is {type(error).__name__}."
    # A database that refuses this write is reported by the storage alarm.
    with suppress(StorageError), write_transaction() as session:
        job = session.get(FailingJob, name) or FailingJob(name=name, first_at=now)
        job.last_at, job.problem = now, problem
        session.add(job)
