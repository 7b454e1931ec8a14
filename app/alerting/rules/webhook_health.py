"""Infers a webhook's health in one environment from evidence, because BoldSign has no API that reports it."""

from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from enum import StrEnum
from typing import NamedTuple

from app.alerting.rules.incidents import Escalation
from app.boldsign.retries import LAST_RETRY_FROM, MINUTE, RETRIES_OVER, most_attempts
from app.receiving.rules.rejections import Cause, FaultCause

QUIET_AFTER = timedelta(hours=24)
MOST_MISSES = 1000
# The API's history can date an event a little after its first attempt, and a deadline must not be late.
_HISTORY_SKEW = timedelta(seconds=15)
# A rejection's cause is refined by a job that runs every second.
_UNDIAGNOSED_FOR = timedelta(seconds=5)
# Beside deliveries that verify, these causes point to a second BoldSign webhook, whose clock no success here stops.
_OF_ANOTHER_WEBHOOK = (Cause.WRONG_SECRET, Cause.OTHER_WEBHOOKS_SECRET)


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
    """The failed attempts at one event, or all the events that never arrived."""

    first_at: datetime
    last_at: datetime
    cause: str
    confirmed: bool = True
    # The earlier of the latest two attempts that were as far apart as BoldSign's retries are.
    paired_at: datetime | None = None
    attempts: int = 1
    # Rejected both before and after some success, and not stored since.
    persistent: bool = False
    recovered: bool = False
    detail: str = ""
    # When it was logged or found, if that is not `first_at`.
    found_at: datetime | None = None
    # Set only for events that never arrived.
    documents: int = 0


class Health(NamedTuple):
    state: HealthState
    last_verified_at: datetime | None
    failures: tuple[Failure, ...] = ()
    # The failure that names the cause.
    primary_failure: Failure | None = None
    has_secret: bool = True

    @property
    def is_used(self) -> bool:
        return bool(self.last_verified_at or self.failures)

    @property
    def failing_since(self) -> datetime | None:
        return min((failure.first_at for failure in self.failures), default=None)

    def countdown(self, *, can_confirm: bool) -> tuple[datetime, Escalation]:
        """When the failing began, and how loudly to report it.

        `can_confirm`: BoldSign's own requests would have been confirmed, by the secret header or by the API.
        """
        unverified_since = max(filter(None, (self.failing_since, self.last_verified_at)))

        def escalation(failure: Failure) -> Escalation:
            if not failure.confirmed:
                has_lasted = failure.last_at - unverified_since >= LAST_RETRY_FROM
                return Escalation.UNCONFIRMED if can_confirm and not has_lasted else Escalation.COUNTDOWN
            # One document's events can go astray for reasons of their own, and downtime is over once it is known.
            is_mild = failure.documents == 1 or failure.cause == FaultCause.WAS_DOWN
            return Escalation.LATE if is_mild else Escalation.COUNTDOWN

        serious = [one.first_at for one in self.failures if escalation(one) is not Escalation.UNCONFIRMED]
        # An unconfirmed request moves the deadline only if BoldSign could still have been retrying it by then.
        starts = (one.first_at for one in self.failures if not serious or one.first_at >= min(serious) - RETRIES_OVER)
        return min(starts), max(map(escalation, self.failures), key=lambda one: one.rank)


def never_arrived(
    misses: Sequence[Miss], *, first_at: datetime, downtimes: Sequence[tuple[datetime, datetime]]
) -> Failure:
    """`misses` came after the last success. `first_at` may be before it, if that event is still being retried."""
    was_down = all(any(began - MINUTE <= miss.at <= ended for began, ended in downtimes) for miss in misses)
    return Failure(
        first_at - _HISTORY_SKEW,
        max(miss.at for miss in misses),
        FaultCause.WAS_DOWN if was_down else FaultCause.NEVER_ARRIVED,
        found_at=max(miss.found_at for miss in misses),
        documents=len({miss.document_id for miss in misses}),
    )


def webhook_health(
    last_verified_at: datetime | None, failures: Iterable[Failure], *, has_secret: bool = True, now: datetime
) -> Health:
    if counted := tuple(failure for failure in failures if _counts(failure, last_verified_at)):
        return Health(HealthState.FAILING, last_verified_at, counted, _primary(counted, now), has_secret)
    if last_verified_at is None or not has_secret:
        return Health(HealthState.UNKNOWN, last_verified_at, has_secret=has_secret)
    is_quiet = now - last_verified_at > QUIET_AFTER
    return Health(HealthState.QUIET if is_quiet else HealthState.RECEIVING, last_verified_at)


def _counts(failure: Failure, last_verified_at: datetime | None) -> bool:
    lasted = failure.last_at - failure.first_at
    if not failure.confirmed:
        is_retried = failure.attempts <= most_attempts(lasted)
        until = failure.paired_at if is_retried else None
    elif not failure.persistent:
        until = failure.last_at
    elif failure.cause in _OF_ANOTHER_WEBHOOK:
        return True
    else:
        # BoldSign is still retrying it, so a success meanwhile would only close and reopen the incident.
        until = failure.last_at if lasted >= LAST_RETRY_FROM else failure.first_at + RETRIES_OVER
    return until is not None and (last_verified_at is None or until >= last_verified_at)


def _primary(failures: Sequence[Failure], now: datetime) -> Failure:
    """The latest of the best evidence."""
    arrived_at = max((one.last_at for one in failures if one.confirmed and not one.documents), default=None)

    def is_explained(one: Failure) -> bool:
        """Reconciliation also misses what was rejected, so a miss names the cause only if nothing came after it."""
        return bool(one.documents and arrived_at and one.last_at <= arrived_at + MINUTE)

    def weight(one: Failure) -> tuple[bool, ...]:
        is_diagnosed = one.documents > 0 or abs(now - (one.found_at or one.first_at)) >= _UNDIAGNOSED_FOR
        return one.confirmed, not is_explained(one), is_diagnosed, not one.recovered

    latest = max(failures, key=lambda one: (weight(one), one.last_at))
    # A persistent failure says most about its cause.
    alike = (one for one in failures if one.persistent and (one.cause, weight(one)) == (latest.cause, weight(latest)))
    return next(alike, latest)
