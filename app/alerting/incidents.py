"""Moves incidents through their life, on the checks' verdicts and on what an admin does."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import partial

from sqlalchemy.orm import Session

from app.alerting import affected, storage_alarm, uptime, webhook_checks
from app.alerting.checks import run_checks
from app.alerting.notifier import Notifier
from app.alerting.rules import messages
from app.alerting.rules.incidents import Condition, Ending, IncidentKey, Outcome, Severity, Verdict
from app.alerting.rules.kinds import IncidentKind
from app.alerting.rules.lifecycle import TRANSITIONS, IncidentState, Send, Trigger, next_step
from app.alerting.store.incidents import Incident, Transition, last_ended, new_incident, open_incidents, transitions_of
from app.boldsign.facts import Environment
from app.boldsign.retries import DAY
from app.core import audit, changes
from app.core.context import actor
from app.core.leases import claimed
from app.core.rules.audit import Action
from app.core.store.transactions import reader, write_transaction
from app.errors import InputError, NotFoundError, UnchangedError
from app.reconciliation import missed_events

MAX_REASON = 500
_WORSE_NOW = "Not acknowledged: its severity or cause is no longer what this page shows. Reload the page."
_DISMISSABLE = (IncidentKind.DELIVERY_FAILING, IncidentKind.MISSED_EVENTS)


def evaluate() -> None:
    # The lease keeps a worker with an older view of things from undoing another's newer one.
    now = datetime.now(UTC)
    with claimed("incidents", seconds=20) as claim:
        if claim is None:
            return
        uptime.record_running()
        previous = _open_conditions()
        run = run_checks(previous, between=claim.keep_alive, now=now)
        if previous or any(isinstance(verdict, Condition) for verdict in run.verdicts.values()):
            notifier = Notifier(now)
            with write_transaction() as session:
                claim.renew(session)
                _apply(session, notifier, previous, run.verdicts)
        uptime.record_checked(is_complete=run.is_complete)


def after_recovery(webhook_id: int) -> None:
    """Stops the webhook's incidents asking for a fix that has just been made.

    It opens, ends and sends nothing, because a command may lack the server's channels and API key.
    """
    now = datetime.now(UTC)
    verdicts = dict(webhook_checks.of_webhook(webhook_id, _open_conditions(), now))
    with write_transaction() as session:
        for key, incident in open_incidents(session).items():
            if isinstance(condition := verdicts.get(key), Condition) and condition.fixed and not incident.fixed:
                incident.condition = condition
                _move(session, incident, Trigger.FIXED, by=actor(), now=now)


@contextmanager
def dismissing(webhook_id: int | None, environment: Environment) -> Iterator[None]:
    """For a block that takes evidence away. An incident that rested on it ends, or starts from what is left."""
    check = partial(webhook_checks.of_webhook, webhook_id) if webhook_id else webhook_checks.of_unknown_url

    def conditions(previous: dict[IncidentKey, Condition]) -> dict[IncidentKey, Condition]:
        found = check(previous, datetime.now(UTC))
        return {key: one for key, one in found if key.environment is environment and isinstance(one, Condition)}

    before = conditions(previous) if (previous := _open_conditions()) else {}
    yield
    if keys := {key for key in before.keys() & previous.keys() if key.kind in _DISMISSABLE}:
        left, afresh, notifier = conditions(previous), conditions({}), Notifier(datetime.now(UTC))
        with write_transaction() as session:
            for key, incident in open_incidents(session).items():
                if key in keys and key not in left:
                    _end(session, notifier, incident, Ending(Outcome.DISMISSED), by=actor())
                elif key in keys and key in afresh:
                    _set_condition(incident, incident.condition._replace(since=afresh[key].since))


def drop_type(incident_id: int, event_type: str) -> None:
    """Takes the admin's word that the incident's webhook is no longer meant to get this type of event."""
    _, webhook_id, environment, *_ = _still_open(reader(), incident_id).key
    if not (webhook_id and environment):
        raise InputError("This incident is not about a webhook.")
    with dismissing(webhook_id, environment), write_transaction() as session:
        if not missed_events.drop_type(session, webhook_id, environment, event_type):
            raise UnchangedError("Nothing changed: this incident has no missed event of that type now.")
        audit.record(session, Action.INCIDENT, f"Stopped expecting {event_type} events, in incident {incident_id}")


def acknowledge(incident_id: int) -> None:
    with write_transaction() as session:
        incident = _still_open(session, incident_id)
        if not _move(session, incident, Trigger.ACKNOWLEDGED, by=actor(), now=datetime.now(UTC)):
            raise UnchangedError(f"Nothing changed: {incident.acknowledged_by} had already acknowledged this incident.")
        changes.require_seen((incident.severity, incident.cause), _WORSE_NOW)
        audit.record(session, Action.INCIDENT, f"Acknowledged incident {incident_id}")


def close(incident_id: int, reason: str) -> None:
    reason = " ".join(reason.split())
    if not reason or len(reason) > MAX_REASON or not reason.isprintable():
        raise InputError(f"Say why you are closing it, in ordinary text of at most {MAX_REASON} characters.")
    notifier = Notifier(datetime.now(UTC))
    with write_transaction() as session:
        incident = _still_open(session, incident_id)
        if incident.environment is None:
            raise InputError("This incident resolves by itself once its cause is fixed. Acknowledge it instead.")
        _end(session, notifier, incident, Ending(Outcome.CLOSED), by=actor())
        # The reason is free text that could name a signer, so it stays on the page and out of the message.
        incident.resolution = reason
        audit.record(session, Action.INCIDENT, f"Closed incident {incident_id}")


def get(session: Session, incident_id: int) -> Incident:
    if incident := session.get(Incident, incident_id):
        return incident
    raise NotFoundError("There is no such incident.")


def _open_conditions() -> dict[IncidentKey, Condition]:
    """The storage alarm looks after its own incident."""
    return {key: one.condition for key, one in open_incidents(reader()).items() if key != storage_alarm.KEY}


def _still_open(session: Session, incident_id: int) -> Incident:
    incident = get(session, incident_id)
    if incident.resolved_at:
        raise UnchangedError("Nothing changed: this incident had already ended.")
    return incident


def _apply(
    session: Session, notifier: Notifier, previous: dict[IncidentKey, Condition], verdicts: dict[IncidentKey, Verdict]
) -> None:
    still_open, ended_by_admin = open_incidents(session), last_ended(session, by_admin=True)
    for key, verdict in (dict.fromkeys(previous) | verdicts).items():
        incident = still_open.get(key)
        if key in previous and (incident is None or incident.condition != previous[key]):
            # An admin has acted since the checks ran.
            continue
        if incident and isinstance(verdict, Ending):
            _end(session, notifier, incident, verdict)
        elif incident:
            _advance(session, notifier, incident, verdict if isinstance(verdict, Condition) else incident.condition)
        elif isinstance(verdict, Condition) and (key not in ended_by_admin or verdict.latest_at > ended_by_admin[key]):
            _advance(session, notifier, new_incident(key, verdict, now=notifier.now), verdict)


def _advance(session: Session, notifier: Notifier, incident: Incident, condition: Condition) -> None:
    now, before = notifier.now, incident.condition if incident in session else None
    told = {one.cause for one in transitions_of(session, incident.id) if now - one.at < DAY} if before else set()
    _set_condition(incident, condition)
    trigger, stage = next_step(before, condition, reached=incident.reached, told=told, now=now)
    if stage:
        incident.severity = stage.severity
        incident.stage_seconds = max(incident.stage_seconds or 0, int(stage.after.total_seconds()))
    if trigger and _move(session, incident, trigger, now=now) is Send.ALERT:
        notifier.alert(session, incident)
    elif before and stage and incident.state is IncidentState.OPEN:
        # A channel that was added since should not have to wait a day to hear of it.
        notifier.alert(session, incident, only_untold=True)


def _set_condition(incident: Incident, condition: Condition) -> None:
    if incident.kind is IncidentKind.DELIVERY_FAILING and condition.since > incident.since:
        # Its start was a stranger's request, so the countdown begins again from the real one.
        incident.stage_seconds, incident.severity = None, Severity.WARNING
    incident.condition = condition


def _end(session: Session, notifier: Notifier, incident: Incident, ending: Ending, *, by: str | None = None) -> None:
    how = messages.how_it_ended(incident.kind, ending)
    if ending.outcome is Outcome.RESOLVED and incident.kind is IncidentKind.DELIVERY_FAILING and incident.confirmed:
        how = f"{how} {affected.of_incident(session, incident, notifier.now).summary}".strip()
    if _move(session, incident, Trigger.ENDED, by=by, now=notifier.now) is Send.ENDING:
        incident.outcome, incident.resolution, incident.closed_by = ending.outcome, how, by
        notifier.ending(session, incident, ending.outcome, how)


def _move(
    session: Session, incident: Incident, trigger: Trigger, *, by: str | None = None, now: datetime
) -> Send | None:
    """The one place where an incident's state changes. Returns what to send, or None if the table has no such move."""
    if not (found := TRANSITIONS.get((incident.state if incident in session else None, trigger))):
        return None
    state, send = found
    if state is IncidentState.RESOLVED:
        incident.resolved_at = now
    elif state is not incident.state:
        is_acknowledged = state is IncidentState.ACKNOWLEDGED
        incident.acknowledged_at, incident.acknowledged_by = (now, by) if is_acknowledged else (None, None)
    session.add(incident)
    session.flush()
    session.add(Transition(incident_id=incident.id, at=now, trigger=trigger, actor=by, cause=incident.cause))
    return send
