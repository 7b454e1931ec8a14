"""How long a Live webhook may be silent, and whether reconciliation can vouch that nothing is being lost."""

from datetime import datetime, timedelta

from app.alerting.rules import checks
from app.alerting.rules.webhook_health import QUIET_AFTER
from app.alerting.store import traffic
from app.alerting.store.failures import first_miss_since
from app.boldsign.event_types import EventGroup, event_type
from app.boldsign.facts import Environment
from app.boldsign.retries import MINUTE, RETRIES_OVER
from app.core.context import per_app
from app.core.store.transactions import reader
from app.documents.store.lists import any_activity
from app.events.store.events import StreamRow, all_streams
from app.reconciliation import schedule
from app.reconciliation.schedule import ReconciliationStatus
from app.reconciliation.store.runs import found_anything_since

_NOT_IN_THE_API = (EventGroup.TEMPLATES, EventGroup.SENDERS)
# By webhook: its last delivery, and the silence that is usual after it.
_usual = per_app(dict[int, tuple[datetime, timedelta]])


def allowed(webhook_id: int, last_at: datetime, status: ReconciliationStatus, now: datetime) -> timedelta | None:
    """None where the silence needs no warning yet."""
    if now - last_at <= QUIET_AFTER:
        return None
    if not status.is_working_in(Environment.LIVE, now):
        return _usual_silence(webhook_id, last_at)
    is_late = now - last_at >= checks.LONGEST_SILENCE
    return checks.LONGEST_SILENCE if is_late and not is_vouched_for(webhook_id, last_at, status, now) else None


def is_vouched_for(webhook_id: int, since: datetime, status: ReconciliationStatus, now: datetime) -> bool:
    """Whether the API sees all that this webhook could have been sent in Live, and shows nothing."""
    # An event that failed before the silence began is retried into it.
    retried_since = since - RETRIES_OVER
    return status.is_working_in(Environment.LIVE, now) and not (
        not takes_only_documents(webhook_id)
        or has_activity(Environment.LIVE, since, now)
        or first_miss_since(reader(), webhook_id, Environment.LIVE, retried_since)
        or found_anything_since(reader(), retried_since)
        or schedule.sender_outside_scope(status)
    )


def takes_only_documents(webhook_id: int) -> bool:
    """As far as its deliveries in Live show."""
    return all(event_type(stream.type).group not in _NOT_IN_THE_API for stream in _streams(webhook_id))


def has_activity(environment: Environment, since: datetime, until: datetime) -> bool:
    """The minute allows for BoldSign's clock, and for the event that was delivered at `since`."""
    return any_activity(reader(), environment, since + MINUTE, until)


def first_delivered_after(webhook_id: int, moment: datetime) -> bool:
    firsts = [one.first_at for one in all_streams(reader()) if one.webhook_id == webhook_id and one.first_at]
    return bool(firsts) and min(firsts) > moment


def _streams(webhook_id: int) -> list[StreamRow]:
    return [one for one in all_streams(reader()) if (one.webhook_id, one.environment) == (webhook_id, Environment.LIVE)]


def _usual_silence(webhook_id: int, last_at: datetime) -> timedelta:
    """Cached for each silence, because it reads four weeks of deliveries."""
    known = _usual().get(webhook_id)
    if known is None or known[0] != last_at:
        first_ever_at = min(stream.first_at for stream in _streams(webhook_id) if stream.first_at)
        deliveries = traffic.hourly_edges(reader(), webhook_id, Environment.LIVE, last_at - checks.LOOKBACK)
        known = _usual()[webhook_id] = (last_at, checks.usual_silence(deliveries, first_ever_at=first_ever_at))
    return known[1]
