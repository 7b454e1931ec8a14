"""The people who can log in: adding and inviting them, and changing what they may do."""

import hmac
import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

from sqlalchemy.orm import Session

from app.core import audit
from app.core.context import set_actor, vault
from app.core.rules.audit import Action
from app.core.rules.roles import Role
from app.core.rules.validation import clean_email
from app.core.store.transactions import reader, write_transaction
from app.errors import InputError, NotFoundError
from app.events.store.webhooks import all_webhooks
from app.users.passwords import hash_password
from app.users.store import users
from app.users.store.users import User
from app.users.tokens import hash_token

LINK_LIFETIME = timedelta(days=7)
_FIRST_LINK_USED = "This link is not valid. It works only until the first admin exists; log in instead."


def list_users() -> Sequence[User]:
    return users.all_users(reader())


def get(user_id: int) -> User:
    return _existing(reader().get(User, user_id))


def find(email: str) -> User:
    return _existing(users.find_user(reader(), clean_email(email)))


def add(email: str, role: Role, password: str, *, only_if_first_admin: bool = False) -> User:
    user = User(
        email=clean_email(email), role=role, password_hash=hash_password(password), created_at=datetime.now(UTC)
    )
    with write_transaction() as session:
        if only_if_first_admin and users.has_admin(session):
            raise NotFoundError(_FIRST_LINK_USED)
        admit(session, user, "Added")
    return user


def invite(email: str, role: Role) -> str:
    """Returns the token of the one-time link with which the new user chooses a password."""
    now = datetime.now(UTC)
    user = User(email=clean_email(email), role=role, created_at=now)
    with write_transaction() as session:
        admit(session, user, "Invited")
        return _new_link(user, now)


def admit(session: Session, user: User, verb: str) -> None:
    if users.find_user(session, user.email):
        raise InputError(f"There is already a user with the address {user.email}.")
    session.add(user)
    audit.record(session, Action.ACCESS, f"{verb} {user.email} as {user.role}")


def set_role(user_id: int, role: Role) -> None:
    if get(user_id).role is not role:
        with _changing(user_id, f"Gave {{}} the {role} role") as user:
            user.role = role


def set_disabled(user_id: int, *, disabled: bool) -> None:
    with _changing(user_id, "Disabled {}" if disabled else "Enabled {}") as user:
        user.disabled_at, user.link_hash = datetime.now(UTC) if disabled else None, None


def remove(user_id: int) -> None:
    with write_transaction() as session:
        user = _existing(session.get(User, user_id))
        with _keeping_an_admin(session):
            session.delete(user)
        audit.record(session, Action.ACCESS, f"Removed {user.email}")


def reset_password(user_id: int) -> str:
    """The old password stops working at once. Returns the token of the link that sets a new one."""
    with _changing(user_id, "Reset the password of {}") as user:
        if user.disabled_at:
            raise InputError(f"{user.email} is disabled. Enable them first.")
        user.password_hash = user.sso_subject = None
        return _new_link(user, datetime.now(UTC))


def set_password(user_id: int, password: str) -> User:
    password_hash = hash_password(password)
    with _changing(user_id, "Set the password of {}") as user:
        user.password_hash, user.link_hash = password_hash, None
    return user


def holder_of_link(token: str) -> User:
    if user := users.find_by_link(reader(), hash_token(token), now=datetime.now(UTC)):
        return user
    raise NotFoundError("This link has been used, has expired or was replaced. Ask an admin for a new one.")


def use_link(token: str, password: str) -> User:
    user_id, password_hash = holder_of_link(token).id, hash_password(password)
    with _changing(user_id, "Set the password of {} by a one-time link") as user:
        if user.link_hash != hash_token(token):
            raise NotFoundError("This link has just been used. Log in instead.")
        set_actor(user.email)
        user.password_hash, user.link_hash = password_hash, None
    return user


def first_admin_token() -> str | None:
    """Derived rather than stored, so that every worker, and every restart, prints the same link."""
    if users.has_admin(reader()):
        return None
    installed_at = all_webhooks(reader())[0].created_at
    return vault().derive(f"first admin since {installed_at.isoformat()}")[:20].hex()


def check_first_admin_token(token: str) -> None:
    expected = first_admin_token()
    if expected is None or not hmac.compare_digest(expected.encode(), token.encode()):
        raise NotFoundError(_FIRST_LINK_USED)


def _existing(user: User | None) -> User:
    if user is None:
        raise NotFoundError("There is no such user. `signwatch user list` shows who there is.")
    return user


def _new_link(user: User, now: datetime) -> str:
    token = secrets.token_hex(20)
    user.link_hash, user.link_expires_at = hash_token(token), now + LINK_LIFETIME
    return token


@contextmanager
def _changing(user_id: int, what: str) -> Iterator[User]:
    """Yields the user to change, then ends all of that user's logins and audits the change."""
    with write_transaction() as session:
        user = _existing(session.get(User, user_id))
        with _keeping_an_admin(session):
            yield user
        users.delete_logins_of(session, user_id)
        audit.record(session, Action.ACCESS, what.format(user.email))


@contextmanager
def _keeping_an_admin(session: Session) -> Iterator[None]:
    had_one = users.has_admin(session)
    yield
    if had_one and not users.has_admin(session):
        raise InputError("That would leave no admin who can log in with a password. Make someone else an admin first.")
