"""Opens, escalates and resolves incidents, and queues their notifications."""

import logging
from datetime import UTC, datetime

from sqlalchemy.orm import Session

from app.alerting import channels, notifications, uptime
from app.alerting.checks import CheckRun
from app.alerting.rules import messages
from app.alerting.rules.incidents import Condition, IncidentKey, IncidentKind, next_escalation
from app.alerting.store.incidents import Incident, last_ended, new_incident, open_incidents
from app.core import audit
from app.core.context import actor
from app.core.leases import claimed
from app.core.rules.audit import Action
from app.core.store.transactions import reader, write_transaction
from app.errors import InputError, NotFoundError
from app.events.store.webhooks import all_webhooks
from app.receiving.webhooks import UNKNOWN_URL

log = logging.getLogger(__name__)

MAX_REASON = 500


def evaluate() -> None:
    # The lease stops a worker with stale evidence from overwriting another worker's newer result.
    now = datetime.now(UTC)
    with claimed("incidents", seconds=20) as claim:
        if claim is None:
            return
        uptime.record_running()
        before = {key: incident.condition for key, incident in open_incidents(reader()).items()}
        found = CheckRun(before, now=now).conditions()
        if not (before or found):
            return
        notifier = _Notifier(now)
        with write_transaction() as session:
            claim.renew(session)
            still_open, closed = open_incidents(session), last_ended(session, by_admin=True)
            for key in before.keys() & still_open.keys() - found.keys():
                is_retired = key.webhook_id in notifier.retired
                notifier.resolve(
                    session, still_open[key], messages.RETIRED if is_retired else messages.resolution_of(key.kind)
                )
            for key, condition in found.items():
                if incident := still_open.get(key):
                    _advance(session, notifier, incident, condition)
                elif key not in closed or condition.latest_at > closed[key]:
                    _advance(session, notifier, new_incident(key, condition, now=now), condition)


def refresh_after_recovery() -> None:
    """Updates open delivery incidents, so that they stop asking for a fix that has just been made."""
    # Not a full `evaluate`, because a CLI command may lack the server's channels and API key.
    now, before = datetime.now(UTC), {key: incident.condition for key, incident in open_incidents(reader()).items()}
    found = CheckRun(before, now=now).conditions()
    with write_transaction() as session:
        for key, incident in open_incidents(session).items():
            if key.kind is IncidentKind.DELIVERY_FAILING and key in found:
                incident.condition = found[key]


def acknowledge(incident_id: int) -> None:
    with write_transaction() as session:
        incident = _still_open(session, incident_id)
        if not incident.acknowledged_at:
            incident.acknowledged_at, incident.acknowledged_by = datetime.now(UTC), actor()
            audit.record(session, Action.INCIDENT, f"Acknowledged incident {incident_id}")


def close(incident_id: int, reason: str) -> None:
    reason = " ".join(reason.split())
    if not reason or len(reason) > MAX_REASON or not reason.isprintable():
        raise InputError(f"Say why you are closing it, in ordinary text of at most {MAX_REASON} characters.")
    notifier = _Notifier(datetime.now(UTC))
    with write_transaction() as session:
        incident = _still_open(session, incident_id)
        if incident.environment is None:
            raise InputError("This incident resolves by itself once its cause is mended. Acknowledge it instead.")
        # The reason is free text that could name a signer, so the notification leaves it out.
        notifier.resolve(session, incident, messages.CLOSED)
        incident.resolution, incident.closed_by = reason, actor()
        audit.record(session, Action.INCIDENT, f"Closed incident {incident_id}")


def get(session: Session, incident_id: int) -> Incident:
    if incident := session.get(Incident, incident_id):
        return incident
    raise NotFoundError("There is no such incident.")


def webhook_name(key: IncidentKey, names: dict[int, str]) -> str | None:
    return names.get(key.webhook_id or 0, UNKNOWN_URL) if key.environment else None


def _still_open(session: Session, incident_id: int) -> Incident:
    incident = get(session, incident_id)
    if incident.resolved_at:
        raise InputError("This incident has been resolved meanwhile. Reload the page.")
    return incident


def _advance(session: Session, notifier: "_Notifier", incident: Incident, condition: Condition) -> None:
    is_acknowledged = incident.acknowledged_at is not None
    step = next_escalation(
        incident.kind, condition, reached=incident.reached, acknowledged=is_acknowledged, now=notifier.now
    )
    incident.condition = condition
    if step:
        incident.stage_seconds, incident.severity = int(step.stage.after.total_seconds()), step.stage.severity
        session.add(incident)
        session.flush()
    if step and step.notify:
        notifier.notify(session, incident, only_unnotified=False)
    elif incident.reached is not None and not is_acknowledged:
        # Notify newly added channels at once: the next reminder may be a day away.
        notifier.notify(session, incident, only_unnotified=True)


class _Notifier:
    """Composes and queues notifications. Create it outside the transaction, as loading channels can be slow."""

    def __init__(self, now: datetime) -> None:
        self.now = now
        self._channels = [channel for channel in channels.list_channels() if not channel.config_error]
        webhooks = all_webhooks(reader())
        self._names = {webhook.id: webhook.name for webhook in webhooks}
        self.retired = {webhook.id for webhook in webhooks if webhook.retired_at}

    def notify(self, session: Session, incident: Incident, *, only_unnotified: bool) -> None:
        notified = _notified(session, incident) if only_unnotified else set()
        wanted = (incident.severity, incident.environment)
        recipients = [channel for channel in self._channels if channel.wants(*wanted) and channel.key not in notified]
        title = f"{incident.severity.capitalize()}: {self._headline(incident, self.now)}"
        body = messages.alert_text(incident.kind, incident.condition, link=_link(incident), now=self.now)
        if not only_unnotified:
            log.warning("%s (incident %d)", title, incident.id)
        notifications.enqueue(session, recipients, incident.id, title, body, incident.severity)

    def resolve(self, session: Session, incident: Incident, how: str) -> None:
        incident.resolved_at, incident.resolution = self.now, how
        notified, title = _notified(session, incident), f"Resolved: {self._headline(incident, None)}"
        log.info("%s (incident %d)", title, incident.id)
        recipients = [channel for channel in self._channels if channel.key in notified]
        notifications.enqueue(session, recipients, incident.id, title, f"{how}\n{_link(incident)}", None)

    def _headline(self, incident: Incident, now: datetime | None) -> str:
        return messages.headline(incident.key, incident.condition, webhook_name(incident.key, self._names), now=now)


def _notified(session: Session, incident: Incident) -> set[str]:
    return {message.queue for message in notifications.of_incident(session, incident.id)}


def _link(incident: Incident) -> str:
    return notifications.link_to(f"/alerts/{incident.id}")
