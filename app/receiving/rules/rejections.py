"""Why a delivery was rejected, and how strong the evidence is that BoldSign sent it."""

import json
import zlib
from collections.abc import Iterator, Mapping, Sequence
from enum import StrEnum
from typing import NamedTuple

from app.boldsign.addresses import BOLDSIGN_ADDRESSES
from app.boldsign.json_values import text
from app.boldsign.payload import parse_json
from app.boldsign.signature import Secret, Signature, SignatureMatch, parse_signature, verify

MAX_BODY = 10 * 1024 * 1024
# Larger rejected bodies are not parsed: they are untrusted, and parsed JSON can take 25 times its size in memory.
MAX_PARSED = 1024 * 1024
SECRET_HEADER = "X-Signwatch-Key"


class Cause(StrEnum):
    NO_SECRET = "no_secret"
    MISSING_SIGNATURE = "missing_signature"
    MALFORMED_SIGNATURE = "malformed_signature"
    WRONG_SECRET = "wrong_secret"
    OTHER_WEBHOOKS_SECRET = "other_webhooks_secret"
    BODY_ALTERED = "body_altered"
    TOO_OLD = "too_old"
    ADDRESS_NOT_ALLOWED = "address_not_allowed"
    TOO_LARGE = "too_large"
    UNKNOWN_URL = "unknown_url"


# With these causes, the signature verifies under a stored secret.
SIGNED_BY_BOLDSIGN = (Cause.OTHER_WEBHOOKS_SECRET, Cause.BODY_ALTERED, Cause.TOO_OLD, Cause.ADDRESS_NOT_ALLOWED)


class Evidence(StrEnum):
    CONFIRMED = "confirmed"
    PLAUSIBLE = "plausible"
    NOISE = "noise"


ABOVE_NOISE = (Evidence.CONFIRMED, Evidence.PLAUSIBLE)


class Guards(NamedTuple):
    max_age_seconds: int | None = None
    boldsign_addresses_only: bool = False


def verify_delivery(
    header: str, body: bytes, secrets: Sequence[Secret], guards: Guards, *, address: str | None, at: float
) -> SignatureMatch | Cause:
    """Checks the signature and guards. Every body passes here to become an event, on receipt or on recovery."""
    if not secrets:
        return Cause.NO_SECRET
    if not header.strip():
        return Cause.MISSING_SIGNATURE
    if not (signature := parse_signature(header)):
        return Cause.MALFORMED_SIGNATURE
    if not (match := verify(signature, body, secrets)):
        return Cause.WRONG_SECRET
    if guards.max_age_seconds and abs(at - int(signature.timestamp)) > guards.max_age_seconds:
        return Cause.TOO_OLD
    if guards.boldsign_addresses_only and address not in BOLDSIGN_ADDRESSES:
        return Cause.ADDRESS_NOT_ALLOWED
    return match


def grade(*, is_event: bool, is_proven: bool, address: str | None) -> Evidence:
    """`is_proven`: it has a secret header, a signature that verifies, or a document that is known."""
    if is_proven or address in BOLDSIGN_ADDRESSES:
        return Evidence.CONFIRMED
    return Evidence.PLAUSIBLE if is_event else Evidence.NOISE


def gunzipped(body: bytes) -> bytes:
    """The body itself unless it is gzip. Otherwise as much as may be parsed, however far it would expand."""
    try:
        return zlib.decompressobj(wbits=31).decompress(body, MAX_PARSED)
    except zlib.error:
        return body


def diagnose(
    signature: Signature, body: bytes, own: Sequence[Secret], others: Mapping[str, Sequence[Secret]]
) -> tuple[Cause, str] | None:
    """A more specific cause than a wrong secret, with its detail: the other webhook's name, or the alteration."""
    for name, secrets in others.items():
        if verify(signature, body, secrets):
            return Cause.OTHER_WEBHOOKS_SECRET, name
    for alteration, original in _possible_originals(body) if own else ():
        if original != body and verify(signature, original, own):
            return Cause.BODY_ALTERED, alteration
    return None


def _possible_originals(body: bytes) -> Iterator[tuple[str, bytes]]:
    bom = b"\xef\xbb\xbf"
    yield "it was compressed with gzip", gunzipped(body)
    yield "a final newline was added", body.rstrip(b"\r\n")
    yield "a final newline was removed", body + b"\n"
    yield "a final newline was removed", body + b"\r\n"
    yield "a byte order mark was added", body.removeprefix(bom)
    yield "a byte order mark was removed", bom + body
    unix = body.replace(b"\r\n", b"\n")
    yield "its line ends were changed", unix
    yield "its line ends were changed", unix.replace(b"\n", b"\r\n")
    # Skips large or deeply nested bodies: indented output grows with the square of the depth.
    if len(body) > 256 * 1024 or body.count(b"[") + body.count(b"{") > 500:
        return
    payload = parse_json(body)
    for ensure_ascii in (False, True):
        for indent, separators in ((None, (",", ":")), (None, (", ", ": ")), (2, (",", ": "))):
            written = json.dumps(payload, ensure_ascii=ensure_ascii, indent=indent, separators=separators)
            yield "its JSON was parsed and written again", written.encode("utf-8", "replace")


# Any other header could be a credential: BoldSign lets its customers add secret ones under any name.
_HARMLESS_HEADERS = (
    "accept accept-encoding connection content-encoding content-length content-type forwarded host "
    "transfer-encoding user-agent via x-boldsign-event x-boldsign-signature x-forwarded-for "
    "x-forwarded-host x-forwarded-proto x-real-ip"
).split()


def headers_to_keep(headers: Sequence[tuple[str, str]]) -> dict[str, str]:
    return {
        text(name, 60): text(value, 300) if name.lower() in _HARMLESS_HEADERS else "(value not kept)"
        for name, value in sorted(headers, key=lambda pair: pair[0].lower() not in _HARMLESS_HEADERS)[:30]
    }


class FaultCause(StrEnum):
    """The failures that are not rejections."""

    NOT_STORED = "not_stored"
    TOO_SLOW = "too_slow"
    NEVER_ARRIVED = "never_arrived"
    WAS_DOWN = "was_down"
