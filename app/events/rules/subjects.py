"""Templates and sender identities: the things besides documents that events are about."""

import re
from itertools import islice

from app.boldsign.event_types import EventGroup, event_type
from app.boldsign.facts import Fact

GROUPS = (EventGroup.TEMPLATES, EventGroup.SENDERS)
_CLAIMS_WITHIN = 256 * 1024


def subject_key(fact: Fact) -> str | None:
    """A template that could not be created may have no id, and then stands alone."""
    group = event_type(fact.type).group
    return f"{group}-{fact.subject_id or fact.id}" if group in GROUPS else None


def owner_of(document_id: str | None, fact: Fact) -> str:
    """What an event is about: a document, a template, a sender identity, or else only itself."""
    return document_id or subject_key(fact) or fact.id


def claimed_owners(body: bytes) -> set[str]:
    """Every owner that an unverified body may have. It may be cut short, so it is not parsed."""
    patterns = (re.compile(rb'"%s"\s*:\s*"([ !#-~]{1,200})"' % key) for key in (b"documentId", b"templateId", b"id"))
    ids = {found[1].decode() for pattern in patterns for found in islice(pattern.finditer(body, 0, _CLAIMS_WITHIN), 5)}
    return ids | {f"{group}-{one}" for group in GROUPS for one in ids}


def latest_first(facts: list[Fact]) -> list[Fact]:
    return sorted(facts, key=lambda fact: (fact.at, not fact.type.endswith("Created"), fact.id), reverse=True)


def status_of(fact: Fact) -> str:
    """A deleted identity keeps its last status, and a saved template is called Completed."""
    if fact.type == "SenderIdentityDeleted":
        return "Deleted"
    if fact.type.endswith("Failed"):
        return event_type(fact.type).label
    return "Saved" if fact.snapshot.status == "Completed" else fact.snapshot.status or "Unknown"


def scope_of(fact: Fact) -> str:
    """An app's webhook gets that app's documents; an account's gets those of certain senders."""
    return f"app:{fact.client_id}" if fact.client_id else f"sender:{fact.snapshot.sender.email.casefold()}"
