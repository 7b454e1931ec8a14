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


def last_seen_at() -> datetime | None:
    check = find_check(reader(), _NAME)
    return check.tried_at if check else None


def is_watching() -> bool:
    """Whether some process has evaluated health lately."""
    last_at = last_seen_at()
    return last_at is not None and abs(datetime.now(UTC) - last_at) <= clock.SHORTEST_GAP


def downtimes(*, limit: int) -> Sequence[Downtime]:
    return latest_downtimes(reader(), limit=limit)
