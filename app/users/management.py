"""The people who can log in: adding and inviting them, and changing what they may do."""

import hmac
import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

from sqlalchemy.orm import Session

from app.core import audit, changes
from app.core.context import set_actor, vault
from app.core.rules.audit import Action
from app.core.rules.roles import Role
from app.core.rules.validation import clean_email
from app.core.store.transactions import reader, write_transaction
from app.errors import InputError, NotFoundError, UnchangedError
from app.events.store.webhooks import all_webhooks
from app.users import logins, throttle
from app.users.passwords import hash_password, matches
from app.users.rules.addresses import one_address
from app.users.store import users
from app.users.store.users import User
from app.users.tokens import hash_token

LINK_LIFETIME = timedelta(days=7)
_FIRST_LINK_USED = "This link is not valid. It works only until the first admin exists. Log in instead."
_LINK_USED = "This link has been used, has expired or was replaced. Log in, or ask an admin for a new one."


def list_users() -> Sequence[User]:
    return users.all_users(reader())


def get(user_id: int) -> User:
    return _existing(reader().get(User, user_id))


def find(email: str) -> User:
    return _existing(users.find_user(reader(), clean_email(email)))


def add(email: str, role: Role, password: str, *, only_if_first_admin: bool = False) -> User:
    user = User(
        email=one_address(email), role=role, password_hash=hash_password(password), created_at=datetime.now(UTC)
    )
    with write_transaction() as session:
        if only_if_first_admin and users.has_admin(session):
            raise NotFoundError(_FIRST_LINK_USED)
        admit(session, user, "Added")
    return user


def invite(email: str, role: Role) -> str:
    """Returns the token of the one-time link with which the new user chooses a password."""
    now = datetime.now(UTC)
    user = User(email=one_address(email), role=role, created_at=now)
    with write_transaction() as session:
        admit(session, user, "Invited")
        return _new_link(user, now)


def admit(session: Session, user: User, verb: str) -> None:
    if users.find_user(session, user.email):
        raise InputError(f"There is already a user with the address {user.email}.")
    session.add(user)
    throttle.clear(session, user.email)
    audit.record(session, Action.ACCESS, f"{verb} {user.email} as {user.role}")


def set_role(user_id: int, role: Role) -> User:
    with _changing(user_id, f"Gave {{}} the {role} role") as user:
        if user.role is role:
            raise UnchangedError(f"Nothing changed: {user.email} already has the {role} role.")
        changes.require_seen(user.state)
        user.role = role
    return user


def set_disabled(user_id: int, *, disabled: bool) -> User:
    with _changing(user_id, "Disabled {}" if disabled else "Enabled {}") as user:
        if bool(user.disabled_at) == disabled:
            raise UnchangedError(f"Nothing changed: {user.email} is already {'disabled' if disabled else 'enabled'}.")
        user.disabled_at, user.link_hash = datetime.now(UTC) if disabled else None, None
    return user


def remove(user_id: int) -> User:
    with write_transaction() as session:
        if not (user := session.get(User, user_id)):
            raise UnchangedError("Nothing changed: that user has already been removed.")
        changes.require_seen(user.state)
        with _keeping_an_admin(session):
            session.delete(user)
        audit.record(session, Action.ACCESS, f"Removed {user.email}")
    return user


def reset_password(user_id: int) -> str:
    """The old password stops working at once. Returns the token of the link that sets a new one."""
    with _changing(user_id, "Reset the password of {}") as user:
        if user.disabled_at:
            raise InputError(f"{user.email} is disabled. Enable them first.")
        changes.require_seen(user.state)
        user.password_hash = user.sso_subject = None
        return _new_link(user, datetime.now(UTC))


def set_password(user_id: int, password: str) -> User:
    password_hash = hash_password(password)
    with _changing(user_id, "Set the password of {}") as user:
        user.password_hash, user.link_hash = password_hash, None
    return user


def change_password(email: str, current: str, new: str, *, address: str) -> User:
    try:
        user = logins.check_password(email, current, address=address)
    except logins.WrongPasswordError:
        raise InputError("That is not your current password.") from None
    if matches(user.password_hash, new):
        raise UnchangedError("Nothing changed: that is already your password.")
    return set_password(user.id, new)


def holder_of_link(token: str) -> User:
    user = users.find_by_link(reader(), hash_token(token))
    if user and user.has_open_link(datetime.now(UTC)):
        return user
    raise NotFoundError(_LINK_USED)


def who_used_link(token: str) -> str | None:
    user = users.find_by_link(reader(), hash_token(token))
    return user.email if user and user.password_hash else None


def use_link(token: str, password: str) -> User:
    user_id, password_hash = holder_of_link(token).id, hash_password(password)
    with _changing(user_id, "Set the password of {} by a one-time link") as user:
        if user.link_hash != hash_token(token) or not user.link_expires_at:
            raise NotFoundError(_LINK_USED)
        set_actor(user.email)
        user.password_hash, user.link_expires_at = password_hash, None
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
        raise NotFoundError("There is no such user, or they were removed. `signwatch user list` shows who there is.")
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
        old_password = user.password_hash
        with _keeping_an_admin(session):
            yield user
        if user.password_hash != old_password:
            throttle.clear(session, user.email)
        users.delete_logins_of(session, user_id)
        audit.record(session, Action.ACCESS, what.format(user.email))


@contextmanager
def _keeping_an_admin(session: Session) -> Iterator[None]:
    had_one = users.has_admin(session)
    yield
    if had_one and not users.has_admin(session):
        raise InputError("That would leave no admin who can log in with a password. Make someone else an admin first.")
