"""Lets one process at a time do a piece of background work, and another take over when it dies."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta

from sqlalchemy.orm import Session

from app.core.store.leases import Lease
from app.core.store.transactions import reader, write_transaction
from app.errors import SignwatchError, StorageError


class LeaseLostError(SignwatchError):
    pass


class Claim:
    def __init__(self, name: str, seconds: float) -> None:
        self._name = name
        self._term = timedelta(seconds=seconds)
        self._holder = secrets.token_hex(8)
        self._renewed_at = datetime.min.replace(tzinfo=UTC)

    def acquire(self) -> bool:
        if is_held(self._name, self._term):
            return False
        with write_transaction() as session:
            if _is_live(session.get(Lease, self._name), self._term):
                return False
            self._renewed_at = datetime.now(UTC)
            session.merge(Lease(name=self._name, holder=self._holder, expires_at=self._renewed_at + self._term))
        return True

    def renew(self, session: Session) -> None:
        """Call in each transaction of the work: raises LeaseLostError if another process has taken the lease."""
        now = datetime.now(UTC)
        if abs(now - self._renewed_at) < self._term / 4:
            return
        lease = session.get(Lease, self._name)
        if lease is None or lease.holder != self._holder:
            raise LeaseLostError("Another process has taken this work over.")
        lease.expires_at = now + self._term
        self._renewed_at = now

    def keep_alive(self) -> None:
        """Renews the lease in its own transaction, for work that is safe to repeat or writes nothing for a while."""
        if abs(datetime.now(UTC) - self._renewed_at) >= self._term / 4:
            with write_transaction() as session:
                self.renew(session)

    def release(self) -> None:
        # If the delete fails, the lease expires by itself.
        with suppress(StorageError), write_transaction() as session:
            if (lease := session.get(Lease, self._name)) and lease.holder == self._holder:
                session.delete(lease)


@contextmanager
def claimed(name: str, *, seconds: float) -> Iterator[Claim | None]:
    """Holds the lease for the block. Yields None if another process has it."""
    claim = Claim(name, seconds)
    if not claim.acquire():
        yield None
        return
    try:
        yield claim
    finally:
        claim.release()


def is_held(name: str, term: timedelta) -> bool:
    return _is_live(reader().get(Lease, name, populate_existing=True), term)


def _is_live(lease: Lease | None, term: timedelta) -> bool:
    # A lease that expires too far ahead predates a backward clock step, and counts as expired. `clock_steps` cannot
    # be left to adjust it, because the job that detects steps needs a lease itself.
    return lease is not None and timedelta(0) < lease.expires_at - datetime.now(UTC) <= 2 * term
