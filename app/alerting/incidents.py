"""Opens, escalates and resolves incidents, and has people told."""

import logging
from datetime import UTC, datetime

from sqlalchemy.orm import Session

from app.alerting import channels, notifications, uptime
from app.alerting.checks import Survey
from app.alerting.rules import messages
from app.alerting.rules.incidents import Concern, Kind, Severity, Trouble, next_step
from app.alerting.rules.messages import Notice
from app.alerting.store.incidents import Incident, last_ended, new_incident, open_incidents
from app.core import audit
from app.core.context import actor
from app.core.leases import claimed
from app.core.rules.audit import Action
from app.core.store.base import reader
from app.core.store.transactions import write_transaction
from app.errors import InputError, NotFoundError
from app.events.store.webhooks import all_webhooks
from app.receiving.webhooks import UNKNOWN_URL

log = logging.getLogger(__name__)

MAX_REASON = 500


def evaluate() -> None:
    # The lease keeps a worker with an older view of things from undoing another's newer one.
    now = datetime.now(UTC)
    with claimed("incidents", seconds=20) as claim:
        if claim is None:
            return
        uptime.note_running()
        before = {concern: incident.trouble for concern, incident in open_incidents(reader()).items()}
        found = Survey(before, now=now).troubles()
        if not (before or found):
            return
        herald = _Herald(now)
        with write_transaction() as session:
            claim.renew(session)
            still_open, closed = open_incidents(session), last_ended(session, by_admin=True)
            for concern in before.keys() & still_open.keys() - found.keys():
                is_retired = concern.webhook_id in herald.retired
                herald.resolve(
                    session,
                    still_open[concern],
                    messages.RETIRED if is_retired else messages.resolution_of(concern.kind),
                )
            for concern, trouble in found.items():
                if incident := still_open.get(concern):
                    _advance(session, herald, incident, trouble)
                elif concern not in closed or trouble.latest_at > closed[concern]:
                    _advance(session, herald, new_incident(concern, trouble, now=now), trouble)


def refresh_after_recovery() -> None:
    """Stops open incidents asking for a fix that has just been made.

    It opens, resolves and sends nothing, because a command may lack the server's channels and API key.
    """
    now, before = datetime.now(UTC), {key: incident.trouble for key, incident in open_incidents(reader()).items()}
    found = Survey(before, now=now).troubles()
    with write_transaction() as session:
        for concern, incident in open_incidents(session).items():
            if concern.kind is Kind.DELIVERY_FAILING and concern in found:
                incident.trouble = found[concern]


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
    herald = _Herald(datetime.now(UTC))
    with write_transaction() as session:
        incident = _still_open(session, incident_id)
        if incident.environment is None:
            raise InputError("This incident resolves by itself once its cause is mended. Acknowledge it instead.")
        # The reason is free text that could name a signer, so it stays on the page.
        herald.resolve(session, incident, messages.CLOSED)
        incident.resolution, incident.closed_by = reason, actor()
        audit.record(session, Action.INCIDENT, f"Closed incident {incident_id}")


def get(session: Session, incident_id: int) -> Incident:
    if incident := session.get(Incident, incident_id):
        return incident
    raise NotFoundError("There is no such incident.")


def webhook_name(concern: Concern, names: dict[int, str]) -> str | None:
    return names.get(concern.webhook_id or 0, UNKNOWN_URL) if concern.environment else None


def _still_open(session: Session, incident_id: int) -> Incident:
    incident = get(session, incident_id)
    if incident.resolved_at:
        raise InputError("This incident has been resolved meanwhile. Reload the page.")
    return incident


def _advance(session: Session, herald: "_Herald", incident: Incident, trouble: Trouble) -> None:
    is_acknowledged = incident.acknowledged_at is not None
    step = next_step(incident.kind, trouble, reached=incident.reached, acknowledged=is_acknowledged, now=herald.now)
    incident.trouble = trouble
    if step:
        incident.stage_seconds, incident.severity = int(step.stage.after.total_seconds()), step.stage.severity
        session.add(incident)
        session.flush()
    if step and step.tell:
        herald.tell(session, incident, only_newcomers=False)
    elif incident.reached is not None and not is_acknowledged:
        # A channel that was added since should not have to wait a day to hear of it.
        herald.tell(session, incident, only_newcomers=True)


class _Herald:
    """Words the notices and picks their channels. Made before the write, as loading channels can be slow."""

    def __init__(self, now: datetime) -> None:
        self.now = now
        self._channels = [channel for channel in channels.list_channels() if not channel.mistake]
        webhooks = all_webhooks(reader())
        self._names = {webhook.id: webhook.name for webhook in webhooks}
        self.retired = {webhook.id for webhook in webhooks if webhook.retired_at}

    def tell(self, session: Session, incident: Incident, *, only_newcomers: bool) -> None:
        told = self._told(session, incident) if only_newcomers else set()
        wanted = (incident.severity, incident.environment)
        recipients = [channel for channel in self._channels if channel.wants(*wanted) and channel.key not in told]
        title = f"{incident.severity.capitalize()}: {self._headline(incident, self.now)}"
        body = messages.alert_text(incident.kind, incident.trouble, link=self._link(incident), now=self.now)
        if not only_newcomers:
            log.warning("%s (incident %d)", title, incident.id)
        self._enqueue(session, recipients, incident, title, body, incident.severity)

    def resolve(self, session: Session, incident: Incident, how: str) -> None:
        incident.resolved_at, incident.resolution = self.now, how
        told, title = self._told(session, incident), f"Resolved: {self._headline(incident, None)}"
        log.info("%s (incident %d)", title, incident.id)
        recipients = [channel for channel in self._channels if channel.key in told]
        self._enqueue(session, recipients, incident, title, f"{how}\n{self._link(incident)}", None)

    def _enqueue(
        self,
        session: Session,
        to: list[channels.Channel],
        incident: Incident,
        title: str,
        body: str,
        severity: Severity | None,
    ) -> None:
        notice = Notice(title, body, severity, notifications.incident_key(incident.id))
        notifications.enqueue(session, to, incident.id, notice, now=self.now)

    def _headline(self, incident: Incident, now: datetime | None) -> str:
        return messages.headline(
            incident.concern, incident.trouble, webhook_name(incident.concern, self._names), now=now
        )

    @staticmethod
    def _told(session: Session, incident: Incident) -> set[str]:
        return {parcel.queue for parcel in notifications.of_incident(session, incident.id)}

    @staticmethod
    def _link(incident: Incident) -> str:
        return notifications.link_to(f"/alerts/{incident.id}")
