"""Logs rejected deliveries and holds their bodies for recovery, within size and age limits."""

import hashlib
from collections.abc import Collection
from datetime import datetime, timedelta
from typing import NamedTuple

from sqlalchemy.orm import Session

from app.boldsign.json_values import text
from app.boldsign.payload import Envelope, read_envelope
from app.boldsign.retries import MINUTE, is_retry_gap
from app.boldsign.signature import parse_signature, verify
from app.core import clock
from app.core.store import counters
from app.core.store.counters import Key
from app.core.store.transactions import reader, write_transaction
from app.documents.store.documents import titles_of
from app.events.store.events import last_verified
from app.events.store.tombstones import is_dropped, tombstones_of
from app.receiving.endpoint_cache import Endpoint
from app.receiving.request import MAX_HEADER, WebhookRequest
from app.receiving.rules.rejections import (
    MAX_PARSED,
    SIGNED_BY_BOLDSIGN,
    Cause,
    Evidence,
    grade,
    gunzipped,
    headers_to_keep,
)
from app.receiving.store import rejections
from app.receiving.store.rejections import HeldBody, Rejection
from app.redaction import edits

MAX_HELD_BYTES = 256 * 1024 * 1024
MAX_HELD_AGE = timedelta(days=30)
# The newest unconfirmed rows, up to this many, are evicted only after the other unconfirmed ones.
LATEST_KEPT = 1000
NOISE_SAMPLES = 1000
NOISE_SAMPLE_BYTES = 2048
# Overhead charged per row for headers and indexes, so that MAX_HELD_BYTES also limits tiny bodies.
_ROW_BYTES = 2048
# BoldSign puts the event's type near the start, which is all that is looked at in a body too large to parse.
_EVENT_TYPE = b'"eventType"'
_REGRADED = 200


class RejectedRequest(NamedTuple):
    request: WebhookRequest
    webhook_id: int | None
    cause: Cause
    envelope: Envelope
    fingerprint: bytes
    headers: dict[str, str]
    is_event: bool
    is_proven: bool


def rejected_request(
    request: WebhookRequest, endpoint: Endpoint | None, cause: Cause, endpoints: Collection[Endpoint]
) -> RejectedRequest:
    """A request to a mistyped URL is put down to the webhook whose secret or secret header it has."""
    is_small = len(request.body) <= MAX_PARSED
    sender = next((one for one in endpoints if request.has_secret_header_of(one)), None)
    if cause is Cause.UNKNOWN_URL and is_small and (signature := parse_signature(request.signature_header)):
        sender = next((one for one in endpoints if verify(signature, request.body, one.secrets)), sender)
    identity = hashlib.sha256(repr((request.path, request.signature_header, request.size)).encode())
    identity.update(request.body)
    envelope, owner = read_envelope(gunzipped(request.body) if is_small else b""), endpoint or sender
    return RejectedRequest(
        request,
        owner.id if owner else None,
        cause,
        envelope,
        identity.digest(),
        headers_to_keep(request.all_headers()),
        is_event=envelope.looks_like_an_event if is_small else _EVENT_TYPE in request.body[:NOISE_SAMPLE_BYTES],
        is_proven=sender is not None or cause in SIGNED_BY_BOLDSIGN,
    )


def hold(session: Session, batch: list[RejectedRequest]) -> None:
    document_ids = {rejected.envelope.document_id for rejected in batch}
    known_documents, dropped = titles_of(session, document_ids), tombstones_of(session, document_ids)
    verified = last_verified(session)
    earlier = rejections.earlier_attempts(
        session, {rejected.fingerprint for rejected in batch}, {rejected.envelope.id for rejected in batch}
    )
    by_fingerprint = {row.fingerprint: row for row in earlier}
    by_event = {(row.webhook_id, row.event_id): row for row in sorted(earlier, key=lambda row: row.last_at)}
    added: list[tuple[Rejection, WebhookRequest]] = []
    noise = 0
    for rejected in batch:
        request, envelope = rejected.request, rejected.envelope
        is_proven = rejected.is_proven or envelope.document_id in known_documents
        evidence = grade(is_event=rejected.is_event, is_proven=is_proven, address=request.address)
        noise += evidence is Evidence.NOISE
        row = by_fingerprint.get(rejected.fingerprint)
        # A retry may be re-signed, and then gets a separate row for the same event.
        previous = by_event.get((rejected.webhook_id, envelope.id), row)
        if row is None:
            if is_dropped(envelope.created_at, dropped.get(envelope.document_id)):
                # The event is in dropped history: it would never be stored, and erasures cannot know whom it names.
                request = request._replace(body=b"")
            row = by_fingerprint[rejected.fingerprint] = _new_row(rejected._replace(request=request), evidence)
            added.append((row, request))
        elif evidence is Evidence.CONFIRMED:
            row.confirm()
        if previous:
            _link_attempts(row, previous, request.received_at, verified.get((row.webhook_id or 0, row.environment)))
        row.attempts += 1
        row.last_at, row.address = request.received_at, request.address
        by_event[row.webhook_id, row.event_id] = row
    session.add_all(row for row, _ in added)
    session.flush()
    bodies = {row.id: request.body if row.held_bytes else request.body[:NOISE_SAMPLE_BYTES] for row, request in added}
    edited = edits.redact_held_bodies(session, bodies)
    for row, request in added:
        body, signature = edited.get(row.id, bodies[row.id]), text(request.signature_header)
        session.add(HeldBody(rejection_id=row.id, signature_header=signature, body=body, edited=row.id in edited))
    session.flush()
    if noise:
        counters.add(session, Key.NOISE_SEEN, noise)
        rejections.delete_rejections(session, rejections.samples_beyond(session, NOISE_SAMPLES))
    _evict(session, counters.add(session, Key.HELD_BYTES, sum(row.held_bytes for row, _ in added)))


def confirm_known_documents() -> None:
    """Regrades the latest unconfirmed rejections whose documents have become known since they were logged."""
    unconfirmed = rejections.latest_unconfirmed(reader(), limit=_REGRADED)
    known = titles_of(reader(), {row.document_id for row in unconfirmed}) if unconfirmed else {}
    if ids := [row.id for row in unconfirmed if row.document_id in known]:
        with write_transaction() as session:
            for row in filter(None, (session.get(Rejection, one) for one in ids)):
                row.confirm()


def drop_expired() -> None:
    now = clock.trusted_now()
    while now and (expired := rejections.last_tried_before(reader(), now - MAX_HELD_AGE, limit=200)):
        with write_transaction() as session:
            rejections.delete_rejections(session, expired)


def _new_row(rejected: RejectedRequest, evidence: Evidence) -> Rejection:
    request, envelope = rejected.request, rejected.envelope
    return Rejection(
        fingerprint=rejected.fingerprint,
        webhook_id=rejected.webhook_id,
        path=text(request.path, MAX_HEADER),
        cause=rejected.cause,
        evidence=evidence,
        attempts=0,
        first_at=request.received_at,
        event_id=envelope.id or None,
        event_type=envelope.type if envelope.looks_like_an_event else None,
        environment=envelope.environment,
        document_id=envelope.document_id or None,
        body_size=request.size,
        held_bytes=0 if evidence is Evidence.NOISE else len(request.body) + _ROW_BYTES,
        headers=rejected.headers,
    )


def _link_attempts(row: Rejection, previous: Rejection, at: datetime, last_verified_at: datetime | None) -> None:
    """Updates `row` from the previous attempt at the same event: dismissal, `paired_at` and `persistent`."""
    # A dismissal covers retries, but not another body under the same id, nor stronger evidence.
    covered = (Evidence.PLAUSIBLE, previous.dismissed_evidence)
    if previous.dismissed_at and previous.body_size == row.body_size and row.evidence in covered:
        row.evidence, row.dismissed_at = Evidence.NOISE, previous.dismissed_at
        row.dismissed_evidence = previous.dismissed_evidence
    # After a burst of repeats, a long gap that happens to fit the schedule is chance.
    gap, was_a_burst = at - previous.last_at, previous.attempts > 1 and not previous.paired_at
    if is_retry_gap(gap) and not (was_a_burst and gap > 5 * MINUTE):
        row.paired_at = previous.last_at
    row.persistent = bool(previous.persistent or (last_verified_at and previous.last_at <= last_verified_at))


def _evict(session: Session, held: int) -> None:
    while held > MAX_HELD_BYTES and (rows := rejections.first_to_evict(session, latest_kept=LATEST_KEPT, limit=200)):
        to_evict = []
        for rejection_id, size in rows:
            if held > MAX_HELD_BYTES:
                to_evict.append(rejection_id)
                held -= size
        rejections.delete_rejections(session, to_evict)
