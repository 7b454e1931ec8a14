"""Pings an external dead man's switch for as long as signwatch is able to store deliveries and send alerts."""

from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from app.alerting import notifications, self_checks, uptime
from app.alerting.clients import http_client
from app.config import unquoted
from app.core import restore_pause, saved_settings
from app.core.clients.failures import bad_status
from app.errors import InputError, SendError
from app.receiving.liveness import storage_health
from app.urls import parse_url

_OPTION = "signwatch_heartbeat_url"
_OVERDUE_AFTER = timedelta(minutes=2)
_BAD_URL = "The heartbeat URL must be one http or https address, such as https://hc-ping.com/your-check."


class HeartbeatStatus(NamedTuple):
    is_set: bool
    from_environment: bool
    problem: str
    sent_at: datetime | None


def tick() -> None:
    url = saved_settings.value(_OPTION)
    if parse_url(url) and not _why_held_back() and uptime.checks_finished() and storage_health().takes_deliveries():
        self_checks.run_if_due(url, lambda: _fetch(url))


def status() -> HeartbeatStatus:
    url = saved_settings.value(_OPTION)
    check = self_checks.outcome(url)
    problem = check.problem if check else ""
    if url and not parse_url(url):
        problem = _BAD_URL
    elif url:
        problem = _why_held_back() or problem
        if not problem and check and datetime.now(UTC) - check.tried_at > _OVERDUE_AFTER:
            problem = "It has stopped: the server is not running, a check is failing, or deliveries cannot be stored."
    return HeartbeatStatus(
        bool(url), saved_settings.is_from_environment(_OPTION), problem, check.worked_at if check else None
    )


def save(pasted: str) -> None:
    """Saves the heartbeat URL once it has answered. A blank value disables the heartbeat."""
    url = unquoted(pasted)
    if saved_settings.is_from_environment(_OPTION):
        raise InputError("The heartbeat URL is set in SIGNWATCH_HEARTBEAT_URL. Change it there, and restart.")
    if url and not parse_url(url):
        raise InputError(_BAD_URL)
    # A restored copy must not tell the switch that the original is well.
    if url and url != saved_settings.value(_OPTION) and not restore_pause.is_paused():
        try:
            _fetch(url)
        except SendError as error:
            raise SendError(f"Not saved, because the URL could not be fetched. {error}") from None
    unchanged = "that URL is already saved" if url else "the heartbeat is already off"
    saved_settings.save({_OPTION: url}, unchanged=f"Nothing changed: {unchanged}.")


def _why_held_back() -> str:
    if restore_pause.is_paused():
        return "It is paused, because this is a restored copy."
    # With no channel at all the heartbeat is the only alarm, so it keeps running.
    states = notifications.states()
    return "It is held back, because no channel works." if states and all(one.problem for one in states) else ""


def _fetch(url: str) -> None:
    reply = http_client.get(url, follow_redirects=True)
    if reply.status >= 300:
        raise SendError(bad_status(reply.status))
