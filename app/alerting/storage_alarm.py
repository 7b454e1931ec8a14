"""Alerts when the database refuses writes. Sends directly, because the outbox is in that database."""

import logging
import threading
from contextlib import suppress
from datetime import UTC, datetime

from app.alerting import channels, notifications
from app.alerting.channels import Channel
from app.alerting.rules import messages
from app.alerting.rules.incidents import Condition, IncidentKey, IncidentKind, Severity
from app.alerting.rules.messages import Notification
from app.alerting.store.incidents import last_ended, new_incident
from app.core import liveness, restore_pause
from app.core.concurrency import time_limit
from app.core.context import per_app, this_app
from app.core.store.transactions import storage_errors, write_transaction
from app.errors import SignwatchError, StorageError

log = logging.getLogger(__name__)

_KEY = IncidentKey(IncidentKind.STORAGE_FAILING)
# Consecutive failed ticks before alerting, so that a brief lock (a backup, say) pages nobody.
_FAILURES = 2


class StorageAlarm:
    def __init__(self) -> None:
        self._app = this_app()
        self._channels = channels.from_environment()
        self._failures = 0
        self._since: datetime | None = None
        # Channels that this process has alerted and not yet sent a resolution.
        self._alarmed: dict[str, Channel] = {}
        self._sending: dict[str, threading.Thread] = {}

    def tick(self) -> list[threading.Thread]:
        """Sends the alert or its resolution, and returns the started threads. A failed send is retried next tick."""
        now = datetime.now(UTC)
        with suppress(StorageError, TimeoutError), storage_errors(), time_limit(5):
            self._channels = [] if restore_pause.is_paused() else channels.list_channels()
        if liveness.can_write():
            self._record(now)
            return self._send(list(self._alarmed.values()), None, messages.resolution_of(_KEY.kind))
        self._failures += 1
        self._since = self._since or now
        if self._failures < _FAILURES:
            return []
        if self._failures == _FAILURES:
            log.error("The database refuses writes. Telling every channel.")
        text = messages.alert_text(_KEY.kind, Condition(now, now), link=notifications.link_to("/alerts"), now=now)
        unnotified = [one for one in self._channels if one.key not in self._alarmed and not one.config_error]
        return self._send(unnotified, Severity.CRITICAL, text)

    def _record(self, now: datetime) -> None:
        if self._since and self._failures >= _FAILURES:
            with write_transaction() as session:
                # Every worker sees the same outage, so only the first one records it.
                if last_ended(session).get(_KEY, self._since) <= self._since:
                    incident = new_incident(_KEY, Condition(self._since, now), now=self._since)
                    incident.severity = Severity.CRITICAL
                    incident.resolved_at, incident.resolution = now, messages.resolution_of(_KEY.kind)
                    session.add(incident)
        self._failures, self._since = 0, None

    def _send(self, recipients: list[Channel], severity: Severity | None, body: str) -> list[threading.Thread]:
        title = f"{(severity or 'resolved').capitalize()}: {messages.KINDS[_KEY.kind].title}"
        notification = Notification(title, body, severity, notifications.dedup_key("storage"))
        self._sending = {key: thread for key, thread in self._sending.items() if thread.is_alive()}
        started = {
            channel.key: threading.Thread(target=self._send_one, args=(channel, notification), daemon=True)
            for channel in recipients
            if channel.key not in self._sending
        }
        self._sending |= started
        for thread in started.values():
            thread.start()
        return list(started.values())

    def _send_one(self, channel: Channel, notification: Notification) -> None:
        try:
            with self._app.app_context():
                channel.send(notification)
        except SignwatchError as error:
            log.warning("Could not tell %s about the database. %s", channel.name, error)
            return
        if notification.severity:
            self._alarmed[channel.key] = channel
        else:
            self._alarmed.pop(channel.key, None)


storage_alarm = per_app(StorageAlarm)
