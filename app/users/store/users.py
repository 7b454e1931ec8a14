"""Who may use signwatch: users, their logins, and API tokens."""

from collections.abc import Sequence
from datetime import datetime

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, Session, mapped_column

from app.core.rules.roles import Role
from app.core.store.base import AUTOINCREMENT, Base, exists_where, microseconds
from app.core.store.counters import Counter, Key


class User(Base):
    __tablename__ = "users"
    # Ids are never reused, so a stale form for a removed user cannot change a newer user.
    __table_args__ = AUTOINCREMENT

    id: Mapped[int] = mapped_column(primary_key=True)
    email: Mapped[str] = mapped_column(unique=True)
    role: Mapped[Role]
    # None until an invitation or a reset is taken up, and for those who use single sign-on alone.
    password_hash: Mapped[str | None]
    sso_subject: Mapped[str | None]
    # The hash of the token in the one-time link that sets a password.
    link_hash: Mapped[str | None]
    # None once the link is used.
    link_expires_at: Mapped[datetime | None]
    created_at: Mapped[datetime]
    last_login_at: Mapped[datetime | None]
    disabled_at: Mapped[datetime | None]

    @property
    def state(self) -> tuple[object, ...]:
        """What an admin's change rests on, and so what an out-of-date page must not overwrite."""
        return self.id, self.role, self.disabled_at, self.link_hash, bool(self.password_hash), bool(self.sso_subject)

    def has_open_link(self, now: datetime) -> bool:
        return bool(self.link_hash and self.link_expires_at and self.link_expires_at > now)


class Login(Base):
    """One browser's login. Kept here, not only in its cookie, so that ending it really ends it."""

    __tablename__ = "logins"

    token_hash: Mapped[str] = mapped_column(primary_key=True)
    user_id: Mapped[int] = mapped_column(sa.ForeignKey(User.id, ondelete="CASCADE"))
    expires_at: Mapped[datetime]
    # For a screen that is left unattended.
    viewer_only: Mapped[bool] = mapped_column(default=False)


class LoginAttempt(Base):
    __tablename__ = "login_guesses"

    id: Mapped[int] = mapped_column(primary_key=True)
    # A hash, because people type passwords into the email field.
    account: Mapped[str] = mapped_column(index=True)
    address: Mapped[str] = mapped_column(index=True)
    at: Mapped[datetime] = mapped_column(index=True)


class ApiToken(Base):
    __tablename__ = "api_tokens"

    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(unique=True)
    role: Mapped[Role]
    token_hash: Mapped[str] = mapped_column(unique=True)
    created_at: Mapped[datetime]
    created_by: Mapped[str]


def find_user(session: Session, email: str) -> User | None:
    return session.scalar(sa.select(User).where(User.email == email))


def find_by_link(session: Session, link_hash: str) -> User | None:
    return session.scalar(sa.select(User).where(User.link_hash == link_hash))


def all_users(session: Session) -> Sequence[User]:
    return session.scalars(sa.select(User).order_by(User.email)).all()


def has_admin(session: Session) -> bool:
    """Counts only enabled admins with a password, because single sign-on can break or be switched off."""
    able = (User.role == Role.ADMIN, User.disabled_at.is_(None), User.password_hash.is_not(None))
    return exists_where(session, *able)


_LOGGED_IN = (
    sa.select(User.id, User.email, User.role, Login.expires_at, Login.viewer_only)
    .join(Login)
    .where(Login.token_hash == sa.bindparam("token_hash"))
)


def find_login(session: Session, token_hash: str) -> sa.Row[int, str, Role, datetime, bool] | None:
    return session.connection().execute(_LOGGED_IN, {"token_hash": token_hash}).first()


def delete_login(session: Session, token_hash: str) -> None:
    session.execute(sa.delete(Login).where(Login.token_hash == token_hash))


def delete_logins_of(session: Session, user_id: int) -> None:
    session.execute(sa.delete(Login).where(Login.user_id == user_id))


def attempts_since(session: Session, account: str, address: str, since: datetime) -> Sequence[LoginAttempt]:
    related = (LoginAttempt.account == account) | (LoginAttempt.address == address)
    return session.scalars(sa.select(LoginAttempt).where(related, LoginAttempt.at > since)).all()


def delete_attempts(session: Session, account: str, address: str | None = None) -> None:
    from_there = sa.true() if address is None else LoginAttempt.address == address
    session.execute(sa.delete(LoginAttempt).where(LoginAttempt.account == account, from_there))


def forget_addresses(session: Session, *, before: datetime) -> None:
    known = Counter.name.startswith(Key.KNOWN_ADDRESS.value)
    session.execute(sa.delete(Counter).where(known, Counter.value < microseconds(before)))


def delete_expired(session: Session, *, now: datetime, attempts_before: datetime) -> None:
    session.execute(sa.delete(Login).where(Login.expires_at < now))
    session.execute(sa.delete(LoginAttempt).where(LoginAttempt.at < attempts_before))


def find_token(session: Session, token_hash: str) -> ApiToken | None:
    return session.scalar(sa.select(ApiToken).where(ApiToken.token_hash == token_hash))


def all_tokens(session: Session) -> Sequence[ApiToken]:
    return session.scalars(sa.select(ApiToken).order_by(ApiToken.name)).all()
