"""Limits password attempts, without letting a stranger lock someone out."""

from datetime import datetime, timedelta
from ipaddress import IPv6Address, IPv6Network

from sqlalchemy.orm import Session

from app.boldsign.addresses import parsed_address
from app.core.context import vault
from app.core.store import counters
from app.core.store.counters import Key
from app.errors import InputError
from app.users.store import users
from app.users.store.users import LoginAttempt

WINDOW = timedelta(minutes=15)
MAX_FOR_PAIR = 5
MAX_FROM_ADDRESS = 50
# Does not apply at an address where the account's password was right within `KNOWN_FOR`.
MAX_AT_ACCOUNT = 100
KNOWN_FOR = timedelta(days=90)


class ThrottledError(InputError):
    pass


class Attempt:
    """One try at an account's password from an IP address."""

    def __init__(self, email: str, address: str, now: datetime) -> None:
        self._account, self._network, self._now = _account(email), _network(address), now
        self._pair = vault().derive(f"{email} at {self._network}")[:16].hex()

    def check(self, session: Session) -> None:
        attempts = users.attempts_since(session, self._account, self._network, self._now - WINDOW)
        at_account = [attempt for attempt in attempts if attempt.account == self._account]
        if (
            sum(attempt.address == self._network for attempt in at_account) >= MAX_FOR_PAIR
            or sum(attempt.address == self._network for attempt in attempts) >= MAX_FROM_ADDRESS
            or (len(at_account) >= MAX_AT_ACCOUNT and not self._is_from_known_address(session))
        ):
            raise ThrottledError("Too many wrong passwords. Wait 15 minutes, then try again.")

    def record(self, session: Session) -> None:
        self.check(session)
        session.add(LoginAttempt(account=self._account, address=self._network, at=self._now))

    def succeed(self, session: Session) -> None:
        users.delete_attempts(session, self._account, self._network)
        users.forget_addresses(session, before=self._now - KNOWN_FOR)
        counters.write_time(session, Key.KNOWN_ADDRESS, self._now, of=self._pair)

    def _is_from_known_address(self, session: Session) -> bool:
        last_at = counters.read_time(session, Key.KNOWN_ADDRESS, of=self._pair)
        return last_at is not None and last_at > self._now - KNOWN_FOR


def clear(session: Session, email: str) -> None:
    """For a new password, at which nobody has guessed yet."""
    users.delete_attempts(session, _account(email))


def _account(email: str) -> str:
    return vault().derive(f"guesses at {email}").hex()


def _network(address: str) -> str:
    """One IPv6 subscriber can use any address in a /64."""
    parsed = parsed_address(address)
    return str(IPv6Network((parsed, 64), strict=False)) if isinstance(parsed, IPv6Address) else address
