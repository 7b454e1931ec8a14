"""A request to the receiver, and what it becomes once verified."""

from collections.abc import Callable, Sequence
from datetime import datetime
from typing import NamedTuple

from app.boldsign.json_values import text
from app.boldsign.payload import key_for, read_envelope
from app.boldsign.signature import Match
from app.core.store.base import microseconds
from app.events.store.compression import pack
from app.events.store.ingest import Arrival
from app.receiving.endpoint_cache import Endpoint
from app.receiving.rules.rejections import MAX_BODY, Cause, judge

MAX_HEADER = 300


class Post(NamedTuple):
    path: str
    body: bytes
    # As declared, for a body that was too large to read.
    size: int
    event_header: str
    signature_header: str
    user_agent: str
    address: str | None
    received_at: datetime
    # On the monotonic clock.
    started: float = 0.0
    # Only a rejection needs them all.
    all_headers: Callable[[], Sequence[tuple[str, str]]] = tuple

    @property
    def is_verify_click(self) -> bool:
        return self.event_header.strip().lower() == "verification"


def judge_post(post: Post, endpoint: Endpoint) -> Match | Cause:
    if endpoint.retired:
        return Cause.UNKNOWN_URL
    if post.size > MAX_BODY:
        return Cause.TOO_LARGE
    at = post.received_at.timestamp()
    return judge(post.signature_header, post.body, endpoint.secrets, endpoint.guards, address=post.address, at=at)


def arrival_of(post: Post, webhook_id: int, match: Match) -> Arrival:
    envelope, received_at = read_envelope(post.body), microseconds(post.received_at)
    return Arrival(
        envelope.id or key_for(post.body),
        envelope.type,
        envelope.environment,
        envelope.created_at * 1_000_000 if envelope.created_at else received_at,
        received_at,
        envelope.document_id or None,
        webhook_id,
        pack(post.body),
        post.address,
        text(post.event_header, MAX_HEADER),
        text(post.signature_header, MAX_HEADER),
        text(post.user_agent, MAX_HEADER),
        match.slot,
        match.fingerprint,
    )
