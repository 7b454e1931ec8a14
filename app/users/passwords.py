import threading
import unicodedata

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError

from app.core.concurrency import run_in_threadpool
from app.core.context import per_app
from app.errors import InputError

MIN_LENGTH = 8
MAX_LENGTH = 1000

# OWASP's Argon2id parameters. The library's defaults take 64 MiB per hash, too much of a worker's memory.
_hasher = PasswordHasher(time_cost=2, memory_cost=19 * 1024, parallelism=1)
# Each hash takes 19 MiB and a whole core.
_one_at_a_time = per_app(threading.Lock)


def _normalized(password: str) -> bytes:
    # Keyboards compose accents differently, and pasting brings spaces and newlines.
    return unicodedata.normalize("NFKC", password.strip().removeprefix("\ufeff")).encode(errors="replace")


def hash_password(password: str) -> str:
    if not MIN_LENGTH <= len(password.strip()) <= MAX_LENGTH:
        raise InputError(f"A password needs at least {MIN_LENGTH} characters, and at most {MAX_LENGTH:,}.")
    with _one_at_a_time():
        return run_in_threadpool(lambda: _hasher.hash(_normalized(password)))


def matches(password_hash: str | None, password: str) -> bool:
    """Takes as long without a hash as with one, so that timing does not tell who has an account."""
    with _one_at_a_time():
        if password_hash is None:
            run_in_threadpool(lambda: _hasher.hash(_normalized(password)))
            return False
        try:
            return run_in_threadpool(lambda: _hasher.verify(password_hash, _normalized(password)))
        except VerificationError:
            return False
