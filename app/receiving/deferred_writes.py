"""Buffers Verify clicks, secret headers, faults and response times in memory, for a background job to flush."""

import threading
from collections import deque
from datetime import datetime

from app.boldsign.facts import Environment
from app.core.context import per_app
from app.core.store import counters
from app.core.store.base import from_microseconds
from app.core.store.counters import Key
from app.core.store.transactions import reader, write_transaction
from app.events.store.ingest import VerifiedDelivery, correct_answer_time
from app.events.store.webhooks import record_verify_click, sends_secret_header
from app.receiving.rules.rejections import FaultCause
from app.receiving.store.receiver_faults import ReceiverFault


class DeferredWrites:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._clicks: dict[int, datetime] = {}
        self._secret_headers: dict[int, bool] = {}
        self._faults: dict[tuple[int, Environment, FaultCause], tuple[datetime, datetime, int]] = {}
        self._answer_times: deque[tuple[VerifiedDelivery, int]] = deque(maxlen=200)

    def record_verify_click(self, webhook_id: int, at: datetime) -> None:
        with self._lock:
            self._clicks[webhook_id] = at

    def record_secret_header(self, webhook_id: int, *, is_present: bool) -> None:
        self._secret_headers[webhook_id] = is_present

    def record_answer_time(self, delivery: VerifiedDelivery, seconds: float) -> None:
        self._answer_times.append((delivery._replace(packed_body=b""), round(seconds * 1000)))

    def record_fault(self, delivery: VerifiedDelivery, cause: FaultCause, at: datetime) -> None:
        key = (delivery.webhook_id, delivery.environment, cause)
        with self._lock:
            first_at, _, attempts = self._faults.get(key, (from_microseconds(delivery.received_at), at, 0))
            self._faults[key] = (first_at, at, attempts + 1)

    def flush(self) -> None:
        with self._lock:
            clicks, faults = dict(self._clicks), dict(self._faults)
        # A change that is lost here comes again with the next delivery.
        seen, self._secret_headers = self._secret_headers, {}
        changed = {key: is_sent for key, is_sent in seen.items() if is_sent != sends_secret_header(reader(), key)}
        if not (clicks or faults or changed or self._answer_times):
            return
        with write_transaction() as session:
            for webhook_id, at in clicks.items():
                record_verify_click(session, webhook_id, at)
            for webhook_id, is_present in changed.items():
                counters.write(session, Key.SENDS_SECRET_HEADER, int(is_present), of=str(webhook_id))
            for (webhook_id, environment, cause), (first_at, last_at, attempts) in faults.items():
                where = {"webhook_id": webhook_id, "environment": environment, "cause": cause}
                session.add(ReceiverFault(**where, first_at=first_at, last_at=last_at, attempts=attempts))
            for _ in range(len(self._answer_times)):
                correct_answer_time(session, *self._answer_times.popleft())
        # Clicks and faults are cleared after the commit, so a failed write is retried. Newer entries are kept.
        with self._lock:
            self._clicks = {key: at for key, at in self._clicks.items() if clicks.get(key) != at}
            for key, (_, written_at, written) in faults.items():
                _, last_at, attempts = self._faults.pop(key)
                if attempts > written:
                    self._faults[key] = (written_at, last_at, attempts - written)


deferred_writes = per_app(DeferredWrites)
