"""Creating users, the first admin included."""

import hmac
from datetime import datetime

from app.errors import InputError, NotFoundError
from app.rules.names import clean_email
from app.rules.roles import Role
from app.services.installation import vault
from app.services.passwords import hash_password
from app.store.base import reader
from app.store.people import User, find_user, has_admin
from app.store.webhooks import all_webhooks
from app.store.writing import write_transaction

_LINK_USED = "This link is not valid. It works only until the first admin exists; log in instead."


def add(email: str, role: Role, password: str, *, now: datetime, only_if_first_admin: bool = False) -> User:
    user = User(email=clean_email(email), role=role, password_hash=hash_password(password), created_at=now)
    with write_transaction() as session:
        if only_if_first_admin and has_admin(session):
            raise NotFoundError(_LINK_USED)
        if find_user(session, user.email):
            raise InputError(f"There is already a user with the address {user.email}.")
        session.add(user)
    return user


def get(user_id: int) -> User:
    return reader().get_one(User, user_id)


def first_admin_token() -> str | None:
    """Derived rather than stored, so that every worker, and every restart, prints the same link."""
    if has_admin(reader()):
        return None
    installed_at = all_webhooks(reader())[0].created_at
    return vault().derive(f"first admin since {installed_at.isoformat()}")[:20].hex()


def check_first_admin_token(token: str) -> None:
    expected = first_admin_token()
    if expected is None or not hmac.compare_digest(expected.encode(), token.encode()):
        raise NotFoundError(_LINK_USED)
