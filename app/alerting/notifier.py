"""Words an incident's notifications, picks their channels and queues them."""

import logging
from datetime import datetime

from sqlalchemy.orm import Session

from app.alerting import channels, notifications
from app.alerting.rules import messages
from app.alerting.rules.incidents import IncidentKey, Outcome
from app.alerting.rules.lifecycle import Trigger
from app.alerting.rules.messages import Notification
from app.alerting.store.incidents import Incident, transitions_of
from app.core.store.transactions import reader
from app.events.store.webhooks import webhook_names
from app.receiving.webhooks import UNKNOWN_URL

log = logging.getLogger(__name__)


def webhook_name(key: IncidentKey, names: dict[int, str]) -> str | None:
    return names.get(key.webhook_id or 0, UNKNOWN_URL) if key.environment else None


class Notifier:
    """Make it before the write transaction, because loading channels can be slow."""

    def __init__(self, now: datetime) -> None:
        self.now = now
        self._channels = [channel for channel in channels.list_channels() if not channel.config_error]
        self._names = webhook_names(reader())

    def alert(self, session: Session, incident: Incident, *, only_untold: bool = False) -> None:
        told = _told(session, incident) if only_untold else set()
        wanted = (incident.severity, incident.environment)
        recipients = [channel for channel in self._channels if channel.wants(*wanted) and channel.key not in told]
        title = f"{incident.severity.capitalize()}: {self._headline(incident, self.now)}"
        if not only_untold:
            log.warning("%s (incident %d)", title, incident.id)
        if recipients:
            body = messages.alert_text(incident.kind, incident.condition, link=_link(incident), now=self.now)
            notification = Notification(title, body, incident.severity, _page_keys(session, incident)[-1])
            notifications.enqueue(session, recipients, incident.id, notification)

    def ending(self, session: Session, incident: Incident, outcome: Outcome, how: str) -> None:
        told, title = _told(session, incident), f"{outcome.label}: {self._headline(incident, None)}"
        log.info("%s (incident %d)", title, incident.id)
        body = messages.ending_text(outcome, how, since=incident.since, link=_link(incident), now=self.now)
        *earlier, key = _page_keys(session, incident)
        notification = Notification(title, body, None, key, earlier, is_recovery=outcome is Outcome.RESOLVED)
        notifications.enqueue(session, [one for one in self._channels if one.key in told], incident.id, notification)

    def _headline(self, incident: Incident, now: datetime | None) -> str:
        return messages.headline(incident.key, incident.condition, webhook_name(incident.key, self._names), now=now)


def _page_keys(session: Session, incident: Incident) -> list[str]:
    """Worse news gets a key of its own, since a paging service would add it silently to an acknowledged page."""
    worse = [f".{one.id}" for one in transitions_of(session, incident.id) if one.trigger is Trigger.WORSENED]
    return [notifications.dedup_key(f"{incident.id}{suffix}") for suffix in ("", *worse)]


def _told(session: Session, incident: Incident) -> set[str]:
    """The channels that have had a message about it, or have one waiting."""
    found = notifications.of_incident(session, incident.id)
    return {message.queue for message in found if not (message.finished_at and message.problem)}


def _link(incident: Incident) -> str:
    return notifications.link_to(f"/alerts/{incident.id}")
