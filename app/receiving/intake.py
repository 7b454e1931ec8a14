"""Verifies each webhook request, then stores it as a delivery or logs it as a rejection."""

import logging
import time
from datetime import UTC, datetime
from enum import StrEnum

from sqlalchemy.orm import Session

from app.boldsign.signature import SignatureMatch
from app.core.context import per_app
from app.core.group_commit import GroupCommit
from app.core.store.transactions import WRITE_TIMEOUT, Lane
from app.errors import StorageError
from app.events.store.ingest import VerifiedDelivery, store_deliveries
from app.receiving import quarantine
from app.receiving.deferred_writes import deferred_writes
from app.receiving.endpoint_cache import Endpoint, endpoint_cache
from app.receiving.liveness import storage_health
from app.receiving.request import WebhookRequest, verified_delivery, verify_request
from app.receiving.request_metrics import request_metrics
from app.receiving.rules.rejections import Cause, FaultCause

log = logging.getLogger(__name__)

BOLDSIGN_TIMEOUT = 10
# The response time is stored before the commit, so it is corrected later if the total exceeds this.
_SLOW_SECONDS = 0.25
# A rejection reloads an endpoint cache older than this (seconds): another process may have added a secret or webhook.
_RECHECK_AFTER = 0.1


class IntakeResult(StrEnum):
    ACCEPTED = "accepted"
    VERIFICATION = "verification"
    NOT_STORED = "not_stored"


class Intake:
    def __init__(self) -> None:
        self._endpoints = endpoint_cache()
        self._deferred = deferred_writes()
        self._storage = storage_health()
        self._metrics = request_metrics()
        self._deliveries = GroupCommit(Lane.DELIVERIES, _store)
        self._rejected = GroupCommit(Lane.GENERAL, quarantine.hold)

    def receive(self, request: WebhookRequest) -> IntakeResult | Cause:
        outcome = self._decide(request)
        self._metrics.count(outcome, time.monotonic() - request.started)
        return outcome

    def _decide(self, request: WebhookRequest) -> IntakeResult | Cause:
        endpoint, verdict = self._verify(request)
        if isinstance(verdict, Cause):
            self._endpoints.refresh(if_older_than=_RECHECK_AFTER)
            endpoint, verdict = self._verify(request)
        if self._endpoints.by_path is None and not request.is_verify_click:
            log.error("Answered 503: the webhooks cannot be read from the database")
            return IntakeResult.NOT_STORED
        if isinstance(verdict, Cause) and self._endpoints.by_path is not None:
            self._reject(request, endpoint, verdict)
            return verdict
        if endpoint and isinstance(verdict, SignatureMatch):
            self._deferred.record_secret_header(endpoint.id, is_present=request.has_secret_header_of(endpoint))
            return self._accept(request, verified_delivery(request, endpoint.id, verdict))
        if endpoint:
            self._deferred.record_verify_click(endpoint.id, request.received_at)
            # Anyone can click, so a click without the header proves nothing.
            if request.has_secret_header_of(endpoint):
                self._deferred.record_secret_header(endpoint.id, is_present=True)
        return IntakeResult.VERIFICATION

    def _verify(self, request: WebhookRequest) -> tuple[Endpoint | None, SignatureMatch | Cause | None]:
        endpoint = (self._endpoints.by_path or {}).get(request.path)
        if endpoint is None:
            # Verify clicks are rejected too, so that the admin notices a mistyped URL at once.
            return None, Cause.UNKNOWN_URL
        if request.is_verify_click and not endpoint.retired:
            # A Verify click comes before BoldSign reveals the secret, so its signature cannot be checked.
            return endpoint, None
        return endpoint, verify_request(request, endpoint)

    def _accept(self, request: WebhookRequest, delivery: VerifiedDelivery) -> IntakeResult:
        try:
            self._deliveries.submit((delivery, request.started), deadline=request.started + WRITE_TIMEOUT)
        except StorageError as error:
            log.error("Answered 503 to event %s. %s", delivery.boldsign_id, error)
            self._deferred.record_fault(delivery, FaultCause.NOT_STORED, datetime.now(UTC))
            self._storage.record_refusal(request.received_at)
            return IntakeResult.NOT_STORED
        took = time.monotonic() - request.started
        if took > _SLOW_SECONDS:
            self._deferred.record_answer_time(delivery, took)
        if took > BOLDSIGN_TIMEOUT:
            self._deferred.record_fault(delivery, FaultCause.TOO_SLOW, datetime.now(UTC))
        return IntakeResult.ACCEPTED

    def _reject(self, request: WebhookRequest, endpoint: Endpoint | None, cause: Cause) -> None:
        try:
            rejected = quarantine.rejected_request(request, endpoint, cause, (self._endpoints.by_path or {}).values())
            self._rejected.submit(rejected, deadline=request.started + WRITE_TIMEOUT)
        except StorageError as error:
            log.error("A rejected delivery (%s) is missing from the log. %s", cause, error)


def _store(session: Session, items: list[tuple[VerifiedDelivery, float]]) -> None:
    now = time.monotonic()
    store_deliveries(session, [delivery for delivery, _ in items], [round((now - t) * 1000) for _, t in items])


intake = per_app(Intake)
