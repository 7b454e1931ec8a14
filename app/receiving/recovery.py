"""Re-verifies held deliveries: stores those that pass as events, and refines the cause of the others."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from itertools import chain, islice

from app.boldsign.signature import Secret, SignatureMatch, parse_signature
from app.core.concurrency import yield_to_loop
from app.core.rules.paging import iter_pages
from app.core.store import counters
from app.core.store.counters import Key
from app.core.store.transactions import Lane, reader, write_transaction
from app.events.store.ingest import VerifiedDelivery, store_deliveries
from app.receiving.endpoint_cache import Endpoint, load_endpoints
from app.receiving.request import WebhookRequest, verified_delivery, verify_request
from app.receiving.rules.rejections import SIGNED_BY_BOLDSIGN, Cause, diagnose
from app.receiving.rules.trials import SecretTrial
from app.receiving.store.rejections import HeldBody, Rejection, held_after, unrecovered

_BATCH = 50
_MAX_TRIED = 2000
_BATCH_BYTES = 8 * 1024 * 1024


def recheck() -> int:
    """Re-verifies held deliveries, and returns how many were recovered."""
    now = datetime.now(UTC)
    endpoints = load_endpoints()
    # The checkpoint is keyed by this hash, so any change to secrets or guards restarts from the oldest row.
    version = hashlib.sha256(repr(endpoints).encode()).hexdigest()[:16]
    recovered = 0
    while batch := list(_next_batch(counters.read(reader(), Key.RECHECKED_UP_TO, of=version))):
        verdicts = {row.id: verdict for row, request in batch if request and (verdict := _examine(request, endpoints))}
        with write_transaction(Lane.DELIVERIES) as session:
            for rejection_id, verdict in verdicts.items():
                row = session.get(Rejection, rejection_id)
                if row is None or row.recovered_at:
                    continue
                if not isinstance(verdict, VerifiedDelivery):
                    row.cause, row.cause_detail = verdict
                elif store_deliveries(session, [verdict], [None]):
                    row.recovered_at = now
                    recovered += 1
                if row.recovered_at or row.cause in SIGNED_BY_BOLDSIGN:
                    row.confirm()
            counters.write(session, Key.RECHECKED_UP_TO, batch[-1][0].id, of=version)
        yield_to_loop()
    return recovered


def held_request(row: Rejection) -> WebhookRequest | None:
    """Rebuilds the rejected request. None unless its body is held complete and unedited."""
    held = reader().get(HeldBody, row.id)
    if held is None or held.edited or len(held.body) != row.body_size:
        return None
    headers = {name.lower(): value for name, value in row.headers.items()}
    return WebhookRequest(
        row.path,
        held.body,
        row.body_size,
        headers.get("x-boldsign-event", ""),
        held.signature_header,
        headers.get("user-agent", ""),
        row.address,
        row.first_at,
    )


def _next_batch(after: int) -> Iterator[tuple[Rejection, WebhookRequest | None]]:
    size = 0
    for row in held_after(reader(), after, limit=_BATCH):
        is_candidate = row.webhook_id and row.held_bytes and not row.recovered_at
        yield row, held_request(row) if is_candidate else None
        size += row.held_bytes
        if size > _BATCH_BYTES:
            return


def _examine(request: WebhookRequest, endpoints: Mapping[str, Endpoint]) -> VerifiedDelivery | tuple[Cause, str] | None:
    # By path, since what came to a mistyped URL keeps failing there whatever secret is saved.
    endpoint = endpoints.get(request.path)
    if endpoint is None or endpoint.retired or request.is_verify_click:
        return None
    verdict = verify_request(request, endpoint)
    if isinstance(verdict, SignatureMatch):
        return verified_delivery(request, endpoint.id, verdict)
    signature = parse_signature(request.signature_header)
    if signature and verdict in (Cause.WRONG_SECRET, Cause.NO_SECRET):
        others = {other.name: other.secrets for other in endpoints.values() if other is not endpoint}
        if diagnosis := diagnose(signature, request.body, endpoint.secrets, others):
            return diagnosis
    return verdict, ""


def try_secret(endpoint: Endpoint, candidate: Secret) -> SecretTrial:
    """Checks a secret against the newest held deliveries that have a signature, and saves nothing."""
    verdicts: Counter[Cause | None] = Counter()
    rows = iter_pages(lambda cursor: unrecovered(reader(), endpoint.id, cursor=cursor, limit=_BATCH))
    recoverable = (row for row in chain.from_iterable(rows) if row.cause is not Cause.UNKNOWN_URL)
    for request in islice(filter(None, map(held_request, recoverable)), _MAX_TRIED):
        verdict = verify_request(request, endpoint._replace(secrets=(candidate,)))
        verdicts[verdict if isinstance(verdict, Cause) else None] += 1
        yield_to_loop()
    guarded = verdicts[Cause.TOO_OLD] + verdicts[Cause.ADDRESS_NOT_ALLOWED]
    verified = verdicts[None] + guarded
    return SecretTrial(verified + verdicts[Cause.WRONG_SECRET], verified, guarded)
