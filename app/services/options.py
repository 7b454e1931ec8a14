"""Settings that can come from the environment or from a settings page. The environment wins.

Names are those of `Settings`. Values are plain text: each part of the product checks its own, so that a
mistake switches that part off and never stops the receiver.
"""

from collections.abc import Mapping

from app.services.installation import settings, vault
from app.store.base import reader
from app.store.options import Option, saved_ciphertexts
from app.store.writing import write_transaction


def is_from_environment(name: str) -> bool:
    return bool(getattr(settings(), name))


def value(name: str) -> str:
    """Empty when it is not set, or was encrypted with another key."""
    if is_from_environment(name):
        return str(getattr(settings(), name))
    saved = reader().get(Option, name, populate_existing=True)
    return (saved and vault().decrypt(saved.ciphertext)) or ""


def ciphertexts() -> list[str]:
    return saved_ciphertexts(reader())


def save(values: Mapping[str, str]) -> None:
    with write_transaction() as session:
        for name, text in values.items():
            if not is_from_environment(name):
                session.merge(Option(name=name, ciphertext=vault().encrypt(text)))
