"""One incident's history in order, for its page and, as Markdown, for a post-mortem."""

from datetime import datetime
from typing import NamedTuple

from app.alerting import notifications
from app.alerting.rules.incidents import Outcome
from app.alerting.rules.kinds import IncidentKind
from app.alerting.rules.lifecycle import Trigger
from app.alerting.store.incidents import Incident, Transition, transitions_of
from app.core.rules.wording import exact, markdown_text, plural
from app.core.store.outbox import OutboxMessage
from app.core.store.transactions import reader
from app.receiving.rules.remedies import CAUSES


class Entry(NamedTuple):
    at: datetime
    text: str
    is_message: bool = False
    # A message that has not been sent has a status, and maybe the reason.
    status: str = ""
    problem: str = ""


def of_incident(incident: Incident) -> list[Entry]:
    transitions = transitions_of(reader(), incident.id)
    began = "First failure" if incident.kind is IncidentKind.DELIVERY_FAILING else "Began"
    entries = [Entry(incident.since, began)]
    if transitions and transitions[0].trigger in (Trigger.REMINDER_DUE, Trigger.URGENT_REMINDER_DUE):
        entries.append(Entry(transitions[0].at, _with_cause("Incident opened", transitions[0])))
    entries += [Entry(one.at, text) for one in transitions if (text := _describe(one))]
    if incident.resolved_at:
        by = f" by {incident.closed_by}" if incident.closed_by else ""
        entries.append(Entry(incident.resolved_at, f"{(incident.outcome or Outcome.RESOLVED).label}{by}"))
    entries += map(_message, notifications.of_incident(reader(), incident.id))
    return sorted(entries, key=lambda entry: entry.at)


def as_markdown(headline: str, paragraphs: list[str], entries: list[Entry]) -> str:
    def line(entry: Entry) -> str:
        status = f" {entry.status}. {entry.problem}" if entry.status else ""
        return f"- {exact(entry.at)}: {markdown_text(entry.text + status).strip()}"

    lines = map(line, entries)
    return "\n\n".join((f"## {markdown_text(headline)}", *map(markdown_text, paragraphs), "\n".join(lines))) + "\n"


def _describe(transition: Transition) -> str:
    """Empty for reminders and endings, which show as their messages."""
    by = f" by {transition.actor}" if transition.actor else ""
    return {
        Trigger.ACKNOWLEDGED: f"Acknowledged{by}",
        Trigger.FIXED: f"Fixed{by}: the held deliveries were recovered",
        Trigger.WORSENED: _with_cause("Got worse", transition),
    }.get(transition.trigger, "")


def _with_cause(text: str, transition: Transition) -> str:
    return f"{text}: {CAUSES[transition.cause].title}" if transition.cause in CAUSES else text


def _message(message: OutboxMessage) -> Entry:
    what, channel = (message.payload["notice"]["severity"] or "ending").capitalize(), message.payload["channel"]
    if message.finished_at and not message.problem:
        return Entry(message.finished_at, f"{what} sent to {channel}", is_message=True)
    status = "Not sent" if message.finished_at else "Retrying" if message.problem else "Waiting"
    problem = f"{message.problem} Tried {plural(message.attempts, 'time')}." if message.problem else ""
    return Entry(message.created_at, f"{what} for {channel}.", is_message=True, status=status, problem=problem)
