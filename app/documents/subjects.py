"""Folds and reads subjects: templates and sender identities."""

from collections.abc import Collection
from datetime import UTC, datetime

from sqlalchemy.orm import Session

from app.boldsign.event_types import EventGroup, Tone, event_type
from app.boldsign.facts import Environment
from app.boldsign.json_values import text
from app.core.store.base import upsert
from app.core.store.transactions import reader
from app.documents.feed import EventLine, lines_for
from app.documents.store.subjects import Subject, events_about, failures_first
from app.errors import NotFoundError
from app.events.rules.subjects import GROUPS, latest_first, status_of
from app.events.store.facts import facts_of_subjects

SHOWN = 75


def refold(session: Session, keys: Collection[str]) -> None:
    rows = []
    for key, unordered in facts_of_subjects(session, keys).items() if keys else ():
        facts = latest_first(unordered)
        latest, known = facts[0], event_type(facts[0].type)
        rows.append(
            {
                "key": key,
                "group": known.group,
                "environment": min(fact.environment for fact in facts),
                "title": next(filter(None, (fact.snapshot.title for fact in facts)), ""),
                "status": status_of(latest),
                "last_type": latest.type,
                "error": latest.snapshot.error,
                "has_failed": known.tone is Tone.BAD,
                "changed_at": datetime.fromtimestamp(latest.at, UTC),
            }
        )
    upsert(session, Subject, ["key"], rows)


def by_group(environment: Environment | None) -> dict[EventGroup, list[Subject]]:
    def listed(group: EventGroup) -> list[Subject]:
        environments = [environment] if environment else list(Environment)
        rows = [row for one in environments for row in failures_first(reader(), group, one, limit=SHOWN)]
        return sorted(rows, key=lambda row: (row.has_failed, row.changed_at), reverse=True)[:SHOWN]

    return {group: listed(group) for group in GROUPS}


def with_history(key: str) -> tuple[Subject, list[EventLine]]:
    if subject := reader().get(Subject, text(key)):
        return subject, lines_for(events_about(reader(), subject.key, limit=SHOWN))
    raise NotFoundError("signwatch has heard of no such template or sender identity.")
