"""Templates and sender identities: the things besides documents that events are about."""

from app.rules.event_types import Group, event_type
from app.rules.facts import Fact

GROUPS = (Group.TEMPLATES, Group.SENDERS)


def subject_key(fact: Fact) -> str | None:
    """A template that could not be created may have no id, and then stands alone."""
    group = event_type(fact.type).group
    return f"{group}-{fact.subject_id or fact.id}" if group in GROUPS else None


def latest_first(facts: list[Fact]) -> list[Fact]:
    return sorted(facts, key=lambda fact: (fact.at, not fact.type.endswith("Created"), fact.id), reverse=True)


def status_of(fact: Fact) -> str:
    """A deleted identity keeps its last status, and a saved template is called Completed."""
    if fact.type == "SenderIdentityDeleted":
        return "Deleted"
    if fact.type.endswith("Failed"):
        return event_type(fact.type).label
    return "Saved" if fact.snapshot.status == "Completed" else fact.snapshot.status or "Unknown"
