"""API tokens. Only their hashes are stored."""

import hashlib
import secrets
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from app.core import audit, changes
from app.core.context import actor
from app.core.rules.audit import Action
from app.core.rules.roles import Role
from app.core.rules.validation import clean_name
from app.core.store import counters
from app.core.store.counters import Key
from app.core.store.transactions import reader, write_transaction
from app.errors import InputError, NotFoundError, StorageError
from app.users.store.users import ApiToken, all_tokens, find_token

_USE_PRECISION = timedelta(minutes=1)
_USE_TIMEOUT = 0.05


def hash_token(token: str) -> str:
    # A fast hash is enough, because tokens are long and random.
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


def add(name: str, role: Role) -> str:
    name, token = clean_name(name, "token"), f"sw_{secrets.token_hex(24)}"
    with write_transaction() as session:
        if any(other.name.casefold() == name.casefold() for other in all_tokens(session)):
            raise InputError(f"There is already a token named {name!r}. Choose another name.")
        session.add(
            ApiToken(
                name=name, role=role, token_hash=hash_token(token), created_at=datetime.now(UTC), created_by=actor()
            )
        )
        audit.record(session, Action.ACCESS, f"Added the {role} token “{name}”")
    return token


def find(token: str) -> ApiToken | None:
    return find_token(reader(), hash_token(token))


def record_use(token: ApiToken) -> None:
    """Notes the time, once a minute at most. A busy or full database must not fail the read that the token is for."""
    now, last = datetime.now(UTC), last_used_at(token)
    if last is None or abs(now - last) >= _USE_PRECISION:
        with suppress(StorageError), write_transaction(timeout=_USE_TIMEOUT) as session:
            counters.write_time(session, Key.TOKEN_USED_AT, now, of=_counter_of(token))


def last_used_at(token: ApiToken) -> datetime | None:
    return counters.read_time(reader(), Key.TOKEN_USED_AT, of=_counter_of(token))


def list_tokens() -> Sequence[ApiToken]:
    return all_tokens(reader())


def revoke(name: str) -> ApiToken:
    name = clean_name(name, "token")
    with write_transaction() as session:
        token = next((one for one in all_tokens(session) if one.name.casefold() == name.casefold()), None)
        if token is None:
            raise NotFoundError(f"No token is named {name!r}. `signwatch token list` shows them.")
        changes.require_seen(
            token.token_hash,
            f"Nothing was revoked: the token on this page is gone, and a newer one is named {name!r}. Reload the page.",
        )
        session.delete(token)
        counters.delete(session, Key.TOKEN_USED_AT, of=_counter_of(token))
        audit.record(session, Action.ACCESS, f"Revoked the token “{token.name}”")
    return token


def _counter_of(token: ApiToken) -> str:
    # Not the id, which SQLite gives to the next token after this one is revoked.
    return token.token_hash[:16]
