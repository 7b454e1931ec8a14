"""Templates and sender identities: the things besides documents that events are about."""

import re
from itertools import islice

from app.boldsign.event_types import EventGroup, event_type
from app.boldsign.facts import Fact

GROUPS = (EventGroup.TEMPLATES, EventGroup.SENDERS)
_SCAN_BYTES = 256 * 1024


def subject_key(fact: Fact) -> str | None:
    """The key of a fact's template or sender identity, else None. Uses the event's id if the subject has none."""
    group = event_type(fact.type).group
    return f"{group}-{fact.subject_id or fact.id}" if group in GROUPS else None


def owner_of(document_id: str | None, fact: Fact) -> str:
    """The key of an event's owner: its document, else its template or sender identity, else the event itself."""
    return document_id or subject_key(fact) or fact.id


def claimed_owners(body: bytes) -> set[str]:
    """Every owner that an unverified body may have. Uses regexes rather than JSON, as the body may be truncated."""
    patterns = (re.compile(rb'"%s"\s*:\s*"([ !#-~]{1,200})"' % key) for key in (b"documentId", b"templateId", b"id"))
    ids = {found[1].decode() for pattern in patterns for found in islice(pattern.finditer(body, 0, _SCAN_BYTES), 5)}
    return ids | {f"{group}-{one}" for group in GROUPS for one in ids}


def latest_first(facts: list[Fact]) -> list[Fact]:
    return sorted(facts, key=lambda fact: (fact.at, not fact.type.endswith("Created"), fact.id), reverse=True)


def status_of(fact: Fact) -> str:
    """The status to show. BoldSign keeps a deleted identity's last status, and calls a saved template Completed."""
    if fact.type == "SenderIdentityDeleted":
        return "Deleted"
    if fact.type.endswith("Failed"):
        return event_type(fact.type).label
    return "Saved" if fact.snapshot.status == "Completed" else fact.snapshot.status or "Unknown"


def scope_of(fact: Fact) -> str:
    """A fact's webhook scope: an app's webhook gets that app's documents, an account's those of certain senders."""
    return f"app:{fact.client_id}" if fact.client_id else f"sender:{fact.snapshot.sender.email.casefold()}"
