"""Tells events that a webhook missed from those that it was never meant to get."""

from collections.abc import Mapping, Set
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from app.boldsign.facts import Source
from app.documents.rules.record import DocumentRecord
from app.documents.rules.timeline import TimelineEntry
from app.events.rules.subjects import scope_of

# BoldSign's first two retries are over by then.
GRACE = timedelta(minutes=20)
_SUBSCRIBED_FOR = timedelta(days=28)
# The mapping from history to events is unconfirmed for the other types.
_SURE_TYPES = {"Sent", "Signed", "Completed", "Declined", "Revoked"}


class InferredSubscription(NamedTuple):
    """What a webhook's own deliveries say about how it is set up in BoldSign."""

    first_delivery_at: datetime
    last_delivery_of: Mapping[str, datetime]
    scopes: Set[str]


def sure_entries(record: DocumentRecord) -> list[TimelineEntry]:
    """The first of each sure type, and each signer's first signature."""
    first: dict[tuple[str, str], TimelineEntry] = {}
    for entry in record.timeline:
        if entry.type in _SURE_TYPES and not entry.unsure:
            who = entry.actor.email.casefold() if entry.actor and entry.type == "Signed" else ""
            first.setdefault((entry.type, who), entry)
    return list(first.values())


def missed_by(record: DocumentRecord, subscription: InferredSubscription, delivered: Set[str]) -> list[TimelineEntry]:
    """`delivered` holds the ids of this document's events that the webhook did deliver."""
    scopes = {scope_of(fact) for fact in record.state.facts if fact.source is Source.API}
    if not delivered and not (scopes - {"sender:"}) & subscription.scopes:
        return []
    # Counted back from its own last delivery, so that an outage does not make it forget its types.
    recently = max(subscription.last_delivery_of.values()) - _SUBSCRIBED_FOR
    return [
        entry
        for entry in sure_entries(record)
        if delivered.isdisjoint(entry.event_ids)
        and entry.type in subscription.last_delivery_of
        and subscription.last_delivery_of[entry.type] >= recently
        and datetime.fromtimestamp(entry.at, UTC) > subscription.first_delivery_at
    ]
