"""Infers a webhook's health in one environment from evidence, because BoldSign has no API that reports it."""

from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from enum import StrEnum
from typing import NamedTuple

from app.receiving.rules.rejections import FaultCause

QUIET_AFTER = timedelta(hours=24)


class HealthState(StrEnum):
    UNKNOWN = "unknown"
    RECEIVING = "receiving"
    QUIET = "quiet"
    FAILING = "failing"


class Miss(NamedTuple):
    """An event that BoldSign's API shows and that a webhook should have had."""

    document_id: str
    type: str
    at: datetime
    found_at: datetime


class Failure(NamedTuple):
    """The failed attempts at one delivery."""

    first_at: datetime
    last_at: datetime
    cause: str
    confirmed: bool = True
    # The earlier of the latest two attempts that came within an hour of each other.
    paired_at: datetime | None = None
    # The event was rejected both before and after a verified delivery, and has not been stored since.
    persistent: bool = False
    recovered: bool = False
    detail: str = ""


class Health(NamedTuple):
    state: HealthState
    last_verified_at: datetime | None
    failing_since: datetime | None = None
    failures: tuple[Failure, ...] = ()

    @property
    def primary_failure(self) -> Failure:
        """The failure that best names the cause. NEVER_ARRIVED ranks low, as rejected events also count as missed."""
        return max(
            self.failures,
            key=lambda one: (
                one.confirmed,
                not one.recovered,
                one.cause != FaultCause.NEVER_ARRIVED,
                one.persistent,
                one.last_at,
            ),
        )


def never_arrived(misses: Sequence[Miss]) -> list[Failure]:
    """Needs misses on two documents, because one document's events can be missing for reasons of its own."""
    if len({miss.document_id for miss in misses}) < 2:
        return []
    times = [miss.at for miss in misses]
    return [Failure(min(times), max(times), FaultCause.NEVER_ARRIVED)]


def webhook_health(last_verified_at: datetime | None, failures: Iterable[Failure], *, now: datetime) -> Health:
    counted = [(start, failure) for failure in failures if (start := _counts_from(failure, last_verified_at))]
    if counted:
        since = min(start for start, _ in counted)
        return Health(HealthState.FAILING, last_verified_at, since, tuple(failure for _, failure in counted))
    if last_verified_at is None:
        return Health(HealthState.UNKNOWN, None)
    state = HealthState.QUIET if now - last_verified_at > QUIET_AFTER else HealthState.RECEIVING
    return Health(state, last_verified_at)


def _counts_from(failure: Failure, last_verified_at: datetime | None) -> datetime | None:
    if failure.confirmed and failure.persistent:
        return failure.first_at
    latest = failure.last_at if failure.confirmed else failure.paired_at
    if latest is None or (last_verified_at and latest < last_verified_at):
        return None
    return latest if last_verified_at and failure.first_at < last_verified_at else failure.first_at
