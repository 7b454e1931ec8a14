"""Pings an external dead man's switch for as long as signwatch is able to send alerts."""

from datetime import datetime
from typing import NamedTuple

from app.alerting import notifications, self_checks, uptime
from app.alerting.clients import http_get
from app.config import unquoted
from app.core import restore_pause, saved_settings
from app.errors import InputError, SendError
from app.urls import parse_url

_OPTION = "signwatch_heartbeat_url"
_BAD_URL = "The heartbeat URL must be one http or https address, such as https://hc-ping.com/your-check."


class HeartbeatStatus(NamedTuple):
    is_set: bool
    from_environment: bool
    problem: str
    sent_at: datetime | None


def tick() -> None:
    """Sends the heartbeat if due. That takes a write first, so an unwritable database stops the heartbeat too."""
    url = saved_settings.value(_OPTION)
    if parse_url(url) and uptime.is_watching() and not _cannot_notify() and not restore_pause.is_paused():
        self_checks.run_if_due(url, lambda: _fetch(url))


def status() -> HeartbeatStatus:
    url = saved_settings.value(_OPTION)
    check = self_checks.outcome(url)
    problem = check.problem if check else ""
    if url and not parse_url(url):
        problem = _BAD_URL
    elif url and restore_pause.is_paused():
        problem = "It is paused, because this is a restored copy."
    elif url and _cannot_notify():
        problem = "It is held back, because no channel works."
    return HeartbeatStatus(
        bool(url), saved_settings.is_from_environment(_OPTION), problem, check.worked_at if check else None
    )


def save(pasted: str) -> None:
    """Saves the heartbeat URL. A blank value disables the heartbeat."""
    url = unquoted(pasted)
    if saved_settings.is_from_environment(_OPTION):
        raise InputError("The heartbeat URL is set in SIGNWATCH_HEARTBEAT_URL. Change it there, and restart.")
    if url and not parse_url(url):
        raise InputError(_BAD_URL)
    saved_settings.save({_OPTION: url})


def _cannot_notify() -> bool:
    # False with no channels at all: the heartbeat is then the only alarm, so it must keep running.
    states = notifications.states()
    return bool(states) and all(state.problem for state in states)


def _fetch(url: str) -> None:
    status = http_get.get(url, follow_redirects=True).status
    if status >= 300:
        raise SendError(f"It answered with status {status}.")
