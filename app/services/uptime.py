"""Records the times in which no signwatch process was running, or none could write."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, timedelta

from app.errors import InputError
from app.rules.wording import duration
from app.services import reconciliation
from app.store.base import reader
from app.store.self_checks import Downtime, SelfCheck, find_check, latest_downtimes
from app.store.writing import write_transaction

log = logging.getLogger(__name__)

# Four evaluations in a row have not happened.
DOWN_AFTER = timedelta(seconds=60)
_NAME = "running"


def note_running(*, now: datetime) -> None:
    last_at = last_seen_at()
    down_since = last_at if last_at and now - last_at > DOWN_AFTER else None
    with write_transaction() as session:
        session.merge(SelfCheck(name=_NAME, tried_at=now))
        if down_since:
            session.add(Downtime(began_at=down_since, ended_at=now))
    if down_since:
        log.warning("signwatch was down for %s", duration(now - down_since))
        # Reconciliation may be switched off.
        with suppress(InputError):
            reconciliation.request_run()


def last_seen_at() -> datetime | None:
    check = find_check(reader(), _NAME)
    return check.tried_at if check else None


def is_watching(*, now: datetime) -> bool:
    """Whether some process has evaluated health lately."""
    last_at = last_seen_at()
    return last_at is not None and abs(now - last_at) <= DOWN_AFTER


def downtimes(*, limit: int) -> Sequence[Downtime]:
    return latest_downtimes(reader(), limit=limit)
