"""The installation's key, and everything that is derived from it."""

import base64
import hmac
import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

from cryptography.fernet import Fernet, InvalidToken

from app.boldsign.signature import Secret
from app.config import MIN_KEY_LENGTH
from app.errors import InputError
from app.ownership import create_private_folder, give_to_folder_owner

KEY_FILE = "secret.key"


class Vault:
    def __init__(self, key: str) -> None:
        self._key = key.encode()
        self._fernet = Fernet(base64.urlsafe_b64encode(self.derive("secrets at rest")))

    def derive(self, purpose: str) -> bytes:
        return hmac.digest(self._key, purpose.encode(errors="replace"), "sha256")

    def encrypt(self, text: str) -> str:
        return self._fernet.encrypt(text.encode()).decode()

    def decrypt(self, ciphertext: str) -> str | None:
        """None if another key encrypted the value, so that a changed key does not stop the server."""
        try:
            return self._fernet.decrypt(ciphertext).decode()
        except InvalidToken:
            return None

    def secret(self, value: str) -> Secret:
        return Secret(self.derive(f"fingerprint of {value}")[:4].hex(), value.encode())


def create_key(path: Path) -> None:
    create_private_folder(path.parent)
    with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft:
        draft.write(secrets.token_hex(32))
        draft.flush()
        os.fsync(draft.fileno())
        # A hard link is atomic and never overwrites, so the first of several racing processes wins.
        with suppress(FileExistsError):
            path.hardlink_to(draft.name)
            give_to_folder_owner(path)


def read_key(path: Path) -> str:
    key = path.read_text(encoding="utf-8-sig").strip()
    if len(key) < MIN_KEY_LENGTH:
        raise InputError(f"The key in {path} is damaged. Put a copy back, or delete the file and restart the server.")
    return key
