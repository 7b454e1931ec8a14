"""Logging in and out."""

import secrets
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from app.core.rules.roles import Role
from app.core.rules.validation import clean_email
from app.core.store import counters
from app.core.store.counters import Key
from app.core.store.transactions import reader, write_transaction
from app.errors import InputError, StorageError
from app.users import passwords, throttle
from app.users.store import users
from app.users.store.users import Login
from app.users.tokens import hash_token

LOGIN_LIFETIME = timedelta(days=14)


class WrongPasswordError(InputError):
    pass


@dataclass(frozen=True)
class SessionUser:
    token: str
    user_id: int
    email: str
    role: Role
    is_limited: bool


def log_in(email: str, password: str, *, address: str) -> SessionUser:
    return start(check_password(email, password, address=address))


def check_password(email: str, password: str, *, address: str) -> users.User:
    email = clean_email(email)
    attempt = throttle.Attempt(email, address, datetime.now(UTC))
    # Checked first without the write lock, so that a flood of throttled attempts costs no writes.
    attempt.check(reader())
    # The attempt is recorded before the hash is checked, so that parallel attempts cannot exceed the limit.
    with write_transaction() as session:
        attempt.record(session)
        user = users.find_user(session, email)
    if not passwords.matches(user.password_hash if user else None, password) or user is None:
        raise WrongPasswordError("That email and password do not match.")
    with write_transaction() as session:
        attempt.succeed(session)
    return user


def start(user: users.User, *, limited: bool = False) -> SessionUser:
    now = datetime.now(UTC)
    token = secrets.token_urlsafe(32)
    with write_transaction() as session:
        # Read again, because checking a password takes long enough for an admin to change the user.
        current = session.get(users.User, user.id)
        if current is None or current.disabled_at or current.password_hash != user.password_hash:
            raise InputError("This user is disabled or has just been changed. Ask an admin.")
        current.last_login_at = now
        users.delete_expired(session, now=now, attempts_before=now - throttle.WINDOW)
        expires_at = now + LOGIN_LIFETIME
        session.add(Login(token_hash=hash_token(token), user_id=user.id, expires_at=expires_at, viewer_only=limited))
    return SessionUser(token, user.id, user.email, Role.VIEWER if limited else user.role, limited)


def find(token: str) -> SessionUser | None:
    now = datetime.now(UTC)
    login = users.find_login(reader(), hash_token(token))
    if login is None or login.expires_at <= now:
        return None
    if login.expires_at - now < LOGIN_LIFETIME - timedelta(days=1):
        # Extends a login that is in use, such as a wall display's. Pages stay readable if the write fails.
        with suppress(StorageError), write_transaction(timeout=0.2) as session:
            if row := session.get(Login, hash_token(token)):
                row.expires_at = now + LOGIN_LIFETIME
    role = Role.VIEWER if login.viewer_only else login.role
    return SessionUser(token, login.id, login.email, role, login.viewer_only)


def limit_to_viewer(token: str, email: str) -> None:
    with write_transaction() as session:
        session.get_one(Login, hash_token(token)).viewer_only = True
        # Keyed by email address, because single sign-on can add a removed user again under a new id.
        counters.write_time(session, Key.SCREEN_LIMITED_AT, datetime.now(UTC), of=hash_token(email))


def last_limited_at(email: str) -> datetime | None:
    """When this user last limited a login to viewing. That browser may still be signed in at the identity provider."""
    return counters.read_time(reader(), Key.SCREEN_LIMITED_AT, of=hash_token(email))


def log_out(token: str) -> None:
    with write_transaction() as session:
        users.delete_login(session, hash_token(token))
