"""Whether any process is evaluating health, and when none was."""

from collections.abc import Sequence
from datetime import UTC, datetime

from app.alerting.store.self_checks import SelfCheck, find_check
from app.core import clock
from app.core.store.downtimes import Downtime, latest_downtimes
from app.core.store.transactions import reader, write_transaction

_NAME = "running"


def record_running() -> None:
    clock.observe()
    with write_transaction() as session:
        session.merge(SelfCheck(name=_NAME, tried_at=datetime.now(UTC)))


def record_checked(*, is_complete: bool) -> None:
    now = datetime.now(UTC)
    with write_transaction() as session:
        check = session.get_one(SelfCheck, _NAME)
        check.worked_at, check.failures = now, 0 if is_complete else check.failures + 1


def last_seen_at() -> datetime | None:
    check = find_check(reader(), _NAME)
    return check.tried_at if check else None


def is_watching() -> bool:
    """Whether some process has evaluated health lately."""
    return _is_recent(last_seen_at())


def checks_finished() -> bool:
    """Whether the latest evaluation was recent, and got through every check."""
    check = find_check(reader(), _NAME)
    return check is not None and not check.failures and _is_recent(check.worked_at)


def _is_recent(moment: datetime | None) -> bool:
    return moment is not None and abs(datetime.now(UTC) - moment) <= clock.SHORTEST_GAP


def downtimes(*, limit: int) -> Sequence[Downtime]:
    return latest_downtimes(reader(), limit=limit)
