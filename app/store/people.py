"""Who may use signwatch: users, their logins, and API tokens."""

from collections.abc import Sequence
from datetime import datetime

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, Session, mapped_column

from app.rules.roles import Role
from app.store.base import Base


class User(Base):
    __tablename__ = "users"

    id: Mapped[int] = mapped_column(primary_key=True)
    email: Mapped[str] = mapped_column(unique=True)
    role: Mapped[Role]
    password_hash: Mapped[str]
    created_at: Mapped[datetime]


class Login(Base):
    """One browser's login. Kept here, not only in its cookie, so that ending it really ends it."""

    __tablename__ = "logins"

    token_hash: Mapped[str] = mapped_column(primary_key=True)
    user_id: Mapped[int] = mapped_column(sa.ForeignKey(User.id, ondelete="CASCADE"))
    expires_at: Mapped[datetime]
    # For a screen that is left unattended.
    viewer_only: Mapped[bool] = mapped_column(default=False)


class LoginGuess(Base):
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


def find_user(session: Session, email: str) -> User | None:
    return session.scalar(sa.select(User).where(User.email == email))


def has_admin(session: Session) -> bool:
    return bool(session.scalar(sa.select(sa.exists().where(User.role == Role.ADMIN))))


_LOGGED_IN = (
    sa.select(User.id, User.email, User.role, Login.expires_at, Login.viewer_only)
    .join(Login)
    .where(Login.token_hash == sa.bindparam("token_hash"))
)


def find_login(session: Session, token_hash: str) -> sa.Row[int, str, Role, datetime, bool] | None:
    return session.connection().execute(_LOGGED_IN, {"token_hash": token_hash}).first()


def delete_login(session: Session, token_hash: str) -> None:
    session.execute(sa.delete(Login).where(Login.token_hash == token_hash))


def guesses_since(session: Session, account: str, address: str, since: datetime) -> Sequence[LoginGuess]:
    related = (LoginGuess.account == account) | (LoginGuess.address == address)
    return session.scalars(sa.select(LoginGuess).where(related, LoginGuess.at > since)).all()


def forget_guesses(session: Session, account: str, address: str) -> None:
    session.execute(sa.delete(LoginGuess).where(LoginGuess.account == account, LoginGuess.address == address))


def delete_expired(session: Session, *, now: datetime, guesses_before: datetime) -> None:
    session.execute(sa.delete(Login).where(Login.expires_at < now))
    session.execute(sa.delete(LoginGuess).where(LoginGuess.at < guesses_before))


def find_token(session: Session, token_hash: str) -> ApiToken | None:
    return session.scalar(sa.select(ApiToken).where(ApiToken.token_hash == token_hash))


def all_tokens(session: Session) -> Sequence[ApiToken]:
    return session.scalars(sa.select(ApiToken).order_by(ApiToken.name)).all()
