"""API tokens. Only their hashes are stored."""

import hashlib
import secrets
from collections.abc import Sequence
from datetime import UTC, datetime

from app.core import audit
from app.core.context import actor
from app.core.rules.audit import Action
from app.core.rules.roles import Role
from app.core.rules.validation import clean_name
from app.core.store.transactions import reader, write_transaction
from app.errors import InputError, NotFoundError
from app.users.store.users import ApiToken, all_tokens, find_token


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


def list_tokens() -> Sequence[ApiToken]:
    return all_tokens(reader())


def revoke(name: str) -> None:
    name = clean_name(name, "token")
    with write_transaction() as session:
        token = next((one for one in all_tokens(session) if one.name.casefold() == name.casefold()), None)
        if token is None:
            raise NotFoundError(f"No token is named {name!r}. `signwatch token list` shows them.")
        session.delete(token)
        audit.record(session, Action.ACCESS, f"Revoked the token “{token.name}”")
