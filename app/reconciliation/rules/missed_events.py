"""Distinguishes events that a webhook missed from events that it is not subscribed to."""

from collections.abc import Mapping, Set
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from app.boldsign.facts import Source
from app.documents.rules.record import DocumentRecord
from app.documents.rules.timeline import TimelineEntry
from app.events.rules.subjects import scope_of

# How long an event may be late before it counts as missed. Covers BoldSign's first two retries.
GRACE = timedelta(minutes=20)
# With no sweep for this long, reconciliation can no longer say that nothing is missing.
STALLED_AFTER = timedelta(hours=2)
_SUBSCRIBED_FOR = timedelta(days=28)
# Only these types can count as missed: the mapping from history actions is unconfirmed for the others.
_CONFIRMED_TYPES = {"Sent", "Signed", "Completed", "Declined", "Revoked"}


class InferredSubscription(NamedTuple):
    """A webhook's configuration in BoldSign, as inferred from its deliveries."""

    first_delivery_at: datetime
    last_delivery_of: Mapping[str, datetime]
    scopes: Set[str]


def sure_entries(record: DocumentRecord) -> list[TimelineEntry]:
    """The entries that must have caused an event: the first of each confirmed type, and of `Signed` per signer."""
    first: dict[tuple[str, str], TimelineEntry] = {}
    for entry in record.timeline:
        if entry.type in _CONFIRMED_TYPES and not entry.unsure:
            who = entry.actor.email.casefold() if entry.actor and entry.type == "Signed" else ""
            first.setdefault((entry.type, who), entry)
    return list(first.values())


def missed_by(record: DocumentRecord, subscription: InferredSubscription, delivered: Set[str]) -> list[TimelineEntry]:
    """The entries that a webhook missed. `delivered` holds the ids of the document's events that it did deliver."""
    scopes = {scope_of(fact) for fact in record.state.facts if fact.source is Source.API}
    if not delivered and not (scopes - {"sender:"}) & subscription.scopes:
        return []
    # Measured from the webhook's last delivery, so that an outage does not expire its subscribed types.
    recently = max(subscription.last_delivery_of.values(), default=subscription.first_delivery_at) - _SUBSCRIBED_FOR
    return [
        entry
        for entry in sure_entries(record)
        if delivered.isdisjoint(entry.event_ids)
        and entry.type in subscription.last_delivery_of
        and subscription.last_delivery_of[entry.type] >= recently
        and datetime.fromtimestamp(entry.at, UTC) > subscription.first_delivery_at
    ]
