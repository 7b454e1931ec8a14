"""Runs the probe and heartbeat requests once a minute across all workers, and records their outcomes."""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta

from app.alerting.store.self_checks import SelfCheck, find_check
from app.core.context import vault
from app.core.store.transactions import reader, write_transaction
from app.errors import SendError

# A little under a minute, so that a tick which comes a moment early is not skipped.
_INTERVAL = timedelta(seconds=58)


def run_if_due(url: str, request: Callable[[], datetime | None]) -> None:
    """`request` returns the TLS certificate's expiry, if any, or raises SendError."""
    now = datetime.now(UTC)
    name = _name(url)
    if not _is_due(outcome(url), now):
        return
    with write_transaction() as session:
        if not _is_due(find_check(session, name), now):
            return
        session.merge(SelfCheck(name=name, tried_at=now))
    try:
        ends_at, problem = request(), ""
    except SendError as error:
        ends_at, problem = None, str(error)
    with write_transaction() as session:
        check = session.get_one(SelfCheck, name)
        check.problem, check.failures = problem, check.failures + 1 if problem else 0
        if not problem:
            check.worked_at, check.certificate_ends_at = now, ends_at


def outcome(url: str) -> SelfCheck | None:
    return find_check(reader(), _name(url)) if url else None


def _name(url: str) -> str:
    # Named after the URL, so that a changed URL starts with no history.
    return vault().derive(f"round of {url}")[:8].hex()


def _is_due(check: SelfCheck | None, now: datetime) -> bool:
    return check is None or now - check.tried_at >= _INTERVAL
