"""What the receiver has seen but could not stop to write. A job writes it as soon as it can."""

import threading
from collections import deque
from datetime import datetime

from app.boldsign.facts import Environment
from app.core.context import per_app
from app.core.store.base import from_microseconds
from app.core.store.transactions import write_transaction
from app.events.store.ingest import Arrival, correct_answer_time
from app.events.store.webhooks import note_verify_click
from app.receiving.rules.rejections import Fault
from app.receiving.store.receiver_faults import Lapse


class Notebook:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._clicks: dict[int, datetime] = {}
        self._lapses: dict[tuple[int, Environment, Fault], tuple[datetime, datetime, int]] = {}
        self._answer_times: deque[tuple[Arrival, int]] = deque(maxlen=200)

    def note_verify_click(self, webhook_id: int, at: datetime) -> None:
        with self._lock:
            self._clicks[webhook_id] = at

    def note_answer_time(self, arrival: Arrival, seconds: float) -> None:
        self._answer_times.append((arrival._replace(packed_body=b""), round(seconds * 1000)))

    def note_lapse(self, arrival: Arrival, cause: Fault, at: datetime) -> None:
        key = (arrival.webhook_id, arrival.environment, cause)
        with self._lock:
            first_at, _, attempts = self._lapses.get(key, (from_microseconds(arrival.received_at), at, 0))
            self._lapses[key] = (first_at, at, attempts + 1)

    def write_down(self) -> None:
        with self._lock:
            clicks, lapses = dict(self._clicks), dict(self._lapses)
        if not (clicks or lapses or self._answer_times):
            return
        with write_transaction() as session:
            for webhook_id, at in clicks.items():
                note_verify_click(session, webhook_id, at)
            for (webhook_id, environment, cause), (first_at, last_at, attempts) in lapses.items():
                where = {"webhook_id": webhook_id, "environment": environment, "cause": cause}
                session.add(Lapse(**where, first_at=first_at, last_at=last_at, attempts=attempts))
            for _ in range(len(self._answer_times)):
                correct_answer_time(session, *self._answer_times.popleft())
        # Only now, so that a failed write loses nothing; and only what was written, as more may have come.
        with self._lock:
            self._clicks = {key: at for key, at in self._clicks.items() if clicks.get(key) != at}
            for key, (_, written_at, written) in lapses.items():
                _, last_at, attempts = self._lapses.pop(key)
                if attempts > written:
                    self._lapses[key] = (written_at, last_at, attempts - written)


@per_app
def notebook() -> Notebook:
    return Notebook()
