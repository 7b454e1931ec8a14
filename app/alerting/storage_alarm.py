"""Reports that deliveries cannot be stored. It sends from memory, because the outbox is in that database."""

import logging
import threading
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import sqlalchemy as sa

from app.alerting import channels, notifications
from app.alerting.channels import Channel
from app.alerting.rules import messages
from app.alerting.rules.incidents import RESOLVED, Condition, IncidentKey, Outcome, Severity
from app.alerting.rules.kinds import IncidentKind
from app.alerting.rules.messages import Notification
from app.alerting.store.incidents import new_incident, open_incidents, open_since
from app.boldsign.retries import MINUTE
from app.core import restore_pause
from app.core.concurrency import SingleFlight
from app.core.context import background_context, per_app, settings, this_app
from app.core.store.transactions import reader, write_transaction
from app.errors import SignwatchError, StorageError
from app.receiving.liveness import storage_health

log = logging.getLogger(__name__)

KEY = IncidentKey(IncidentKind.STORAGE_FAILING)
# One slow moment, such as a backup's lock, is not worth a page.
_FAILURES = 2
_SYNC_TIMEOUT = 2
# An open incident that no process has kept current for this long was left by one that has stopped.
_ABANDONED_AFTER = 2 * MINUTE


class StorageAlarm:
    def __init__(self) -> None:
        self._app = this_app()
        self._channels = channels.from_environment()
        self._failures = 0
        self._since: datetime | None = None
        # The start of an outage that is over, until its incident is saved.
        self._unsaved: datetime | None = None
        # The keys of the channels whose last word was the alarm. Marker files carry them over a restart.
        self._alarmed = {path.suffix[1:] for path in settings().signwatch_data_dir.glob(self._marker("*").name)}
        self._sending: dict[str, threading.Thread] = {}
        self._sync = SingleFlight(self._read_and_save)

    @property
    def is_raised(self) -> bool:
        return self._failures >= _FAILURES

    def tick(self) -> list[threading.Thread]:
        """Returns the threads that it started. Whatever could not be sent is tried again on the next tick."""
        now = datetime.now(UTC)
        if storage_health().takes_deliveries():
            self._unsaved = self._unsaved or (self._since if self.is_raised else None)
            self._failures, self._since = 0, None
        else:
            self._failures, self._since = self._failures + 1, self._since or now
        self._sync.run(seconds=_SYNC_TIMEOUT)
        if not self._failures:
            alarmed = [one for one in self._channels if one.key in self._alarmed]
            return self._send(alarmed, None, messages.how_it_ended(KEY.kind, RESOLVED))
        if self._failures == _FAILURES:
            log.error("The database refuses writes. Telling every channel.")
        text = messages.alert_text(KEY.kind, Condition(now, now), link=notifications.link_to("/alerts"), now=now)
        untold = [one for one in self._channels if one.key not in self._alarmed and not one.config_error]
        return self._send(untold if self.is_raised else [], Severity.CRITICAL, text)

    def _read_and_save(self) -> None:
        """Refreshes the channels, and keeps the incident current, as far as the database allows."""
        with suppress(StorageError, sa.exc.DBAPIError), background_context(self._app):
            self._channels = [] if restore_pause.is_paused() else channels.list_channels()
            now, unsaved, incident = datetime.now(UTC), self._unsaved, open_incidents(reader()).get(KEY)
            if self.is_raised and self._since:
                self._save(self._since, now, is_over=False)
            elif unsaved:
                self._save(unsaved, now, is_over=True)
                self._unsaved = None
            elif incident and not self._failures and now - incident.latest_at > _ABANDONED_AFTER:
                self._save(incident.since, now, is_over=True)

    def _save(self, since: datetime, now: datetime, *, is_over: bool) -> None:
        with write_transaction() as session:
            # Every worker sees the same outage, and saves it as one incident.
            saved = [one for one in open_since(session, KEY, since) if is_over or not one.resolved_at]
            incident = saved[-1] if saved else new_incident(KEY, Condition(since, now), now=since)
            incident.severity, incident.since, incident.latest_at = Severity.CRITICAL, min(since, incident.since), now
            if is_over and not incident.resolved_at:
                incident.resolved_at, incident.outcome = now, Outcome.RESOLVED
                incident.resolution = messages.how_it_ended(KEY.kind, RESOLVED)
            session.add(incident)

    def _send(self, recipients: list[Channel], severity: Severity | None, body: str) -> list[threading.Thread]:
        title = f"{(severity or Outcome.RESOLVED).capitalize()}: {KEY.kind.wording.title}"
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
        with self._app.app_context():
            try:
                channel.send(notification)
            except SignwatchError as error:
                log.warning("Could not tell %s about the database. %s", channel.name, error)
                return
            marker = self._marker(channel.key)
        # The data folder may be what has failed.
        with suppress(OSError):
            if notification.severity:
                self._alarmed.add(channel.key)
                marker.touch()
            else:
                self._alarmed.discard(channel.key)
                marker.unlink()

    @staticmethod
    def _marker(channel_key: str) -> Path:
        return settings().signwatch_data_dir / f"storage-alarm.{channel_key}"


storage_alarm = per_app(StorageAlarm)
