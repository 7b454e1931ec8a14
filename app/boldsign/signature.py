"""BoldSign's signature header: `t=<seconds>, s0=<hex>[, s1=<hex>]`, an HMAC-SHA256 over `<t>.<body>`."""

import hmac
import re
from collections.abc import Sequence
from typing import NamedTuple

_TIMESTAMP = re.compile(r"[0-9]{1,18}")
_DIGEST = re.compile(r"[0-9a-fA-F]{64}")


class Secret(NamedTuple):
    # Identifies the secret on pages and in stored deliveries without revealing it.
    fingerprint: str
    value: bytes

    def __repr__(self) -> str:
        return f"Secret({self.fingerprint})"


class Signature(NamedTuple):
    timestamp: str
    digests: dict[str, bytes]


class SignatureMatch(NamedTuple):
    slot: str
    fingerprint: str


def parse_signature(header: str) -> Signature | None:
    fields = {}
    for part in header.split(","):
        name, _, value = part.partition("=")
        fields[name.strip()] = value.strip()
    timestamp = fields.get("t", "")
    digests = {slot: bytes.fromhex(fields[slot]) for slot in ("s0", "s1") if _DIGEST.fullmatch(fields.get(slot, ""))}
    return Signature(timestamp, digests) if digests and _TIMESTAMP.fullmatch(timestamp) else None


def digest_of(timestamp: str, body: bytes, secret: Secret) -> bytes:
    return hmac.digest(secret.value, b"%s.%s" % (timestamp.encode(), body), "sha256")


def verify(signature: Signature, body: bytes, secrets: Sequence[Secret]) -> SignatureMatch | None:
    """Prefers `s0`: a match by `s1` alone means that we hold only the secret which is about to expire."""
    # Anyone can sign with the empty key.
    ours = [(secret, digest_of(signature.timestamp, body, secret)) for secret in secrets if secret.value]
    for slot, theirs in signature.digests.items():
        for secret, digest in ours:
            if hmac.compare_digest(digest, theirs):
                return SignatureMatch(slot, secret.fingerprint)
    return None
