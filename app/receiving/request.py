"""A request to the receiver: its verification, and its conversion to a `VerifiedDelivery`."""

import hmac
from collections.abc import Callable, Sequence
from datetime import datetime
from typing import NamedTuple

from app.boldsign.json_values import text
from app.boldsign.payload import fallback_event_id, read_envelope
from app.boldsign.signature import SignatureMatch
from app.core.store.base import microseconds
from app.events.store.compression import compress
from app.events.store.ingest import VerifiedDelivery
from app.receiving.endpoint_cache import Endpoint
from app.receiving.rules.rejections import MAX_BODY, Cause, verify_delivery

MAX_HEADER = 300


class WebhookRequest(NamedTuple):
    path: str
    body: bytes
    # The body's length, or the declared length if the body was too large to read.
    size: int
    event_header: str
    signature_header: str
    user_agent: str
    address: str | None
    received_at: datetime
    # On the monotonic clock.
    started: float = 0.0
    # Lazy, because only a rejection needs every header.
    all_headers: Callable[[], Sequence[tuple[str, str]]] = tuple
    secret_header: str = ""

    def has_secret_header_of(self, endpoint: Endpoint) -> bool:
        return hmac.compare_digest(self.secret_header.strip().encode(), endpoint.header_value.encode())

    @property
    def is_verify_click(self) -> bool:
        return self.event_header.strip().lower() == "verification"


def verify_request(request: WebhookRequest, endpoint: Endpoint) -> SignatureMatch | Cause:
    if endpoint.retired:
        return Cause.UNKNOWN_URL
    if request.size > MAX_BODY:
        return Cause.TOO_LARGE
    at = request.received_at.timestamp()
    return verify_delivery(
        request.signature_header, request.body, endpoint.secrets, endpoint.guards, address=request.address, at=at
    )


def verified_delivery(request: WebhookRequest, webhook_id: int, match: SignatureMatch) -> VerifiedDelivery:
    envelope, received_at = read_envelope(request.body), microseconds(request.received_at)
    return VerifiedDelivery(
        envelope.id or fallback_event_id(request.body),
        envelope.type,
        envelope.environment,
        envelope.created_at * 1_000_000 if envelope.created_at else received_at,
        received_at,
        envelope.document_id or None,
        webhook_id,
        compress(request.body),
        request.address,
        text(request.event_header, MAX_HEADER),
        text(request.signature_header, MAX_HEADER),
        text(request.user_agent, MAX_HEADER),
        match.slot,
        match.fingerprint,
    )
