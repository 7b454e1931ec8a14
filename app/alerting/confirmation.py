"""Asks BoldSign's API about the documents that unconfirmed rejections name. One that it knows confirms them."""

from contextlib import suppress
from datetime import UTC, datetime

from app.core.store import counters
from app.core.store.counters import Key
from app.core.store.transactions import reader, write_transaction
from app.errors import InputError, NotFoundError
from app.receiving.store.rejections import latest_unconfirmed
from app.reconciliation import api_settings, schedule
from app.reconciliation.budget import OutOfBudgetError
from app.reconciliation.clients.documents_api import ApiError
from app.reconciliation.rules.rate_limits import HOUR

# Anyone can cause these calls, so they get this much of the hourly budget, spread evenly.
_SHARE = 0.1


def tick() -> None:
    now, asked_up_to = datetime.now(UTC), counters.read(reader(), Key.CONFIRMATION_ASKED_UP_TO)
    retried = [row for row in latest_unconfirmed(reader(), limit=50) if row.paired_at and row.id > asked_up_to]
    api = api_settings.usable() if retried else None
    row = next((row for row in retried if api and row.environment is api.environment), None)
    if not (api and row and row.document_id):
        return
    with write_transaction() as session:
        asked_at = counters.read_time(session, Key.CONFIRMATION_ASKED_AT)
        if asked_at and abs(now - asked_at) < HOUR / (api.budget * _SHARE):
            return
        counters.write_time(session, Key.CONFIRMATION_ASKED_AT, now)
        counters.write(session, Key.CONFIRMATION_ASKED_UP_TO, row.id)
    # A failing API has an incident of its own.
    with suppress(ApiError, InputError, NotFoundError, OutOfBudgetError):
        schedule.refresh(row.document_id)
