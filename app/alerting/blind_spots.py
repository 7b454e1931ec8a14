"""Blind spots: kinds of outage that this installation, as configured, could not alert on."""

from enum import StrEnum

from app.alerting import channels, heartbeat
from app.core import audit
from app.core.context import settings
from app.core.rules.audit import Action
from app.core.store import counters
from app.core.store.counters import Key
from app.core.store.transactions import reader, write_transaction
from app.errors import NotFoundError
from app.reconciliation import schedule


class BlindSpot(StrEnum):
    NO_CHANNEL = "no_channel"
    NO_API_KEY = "no_api_key"
    NO_PUBLIC_URL = "no_public_url"
    NO_HEARTBEAT = "no_heartbeat"

    @property
    def meaning(self) -> str:
        return _MEANINGS[self]


_MEANINGS = {
    BlindSpot.NO_CHANNEL: "There is no notification channel, so nobody hears of an incident unless they look.",
    BlindSpot.NO_API_KEY: "Reconciliation is off, so deliveries that never arrive are noticed only after days.",
    BlindSpot.NO_PUBLIC_URL: "There is no public URL, so DNS and TLS go unchecked, and messages have no link.",
    BlindSpot.NO_HEARTBEAT: "There is no heartbeat URL, so nobody is told when signwatch itself stops.",
}


def undismissed() -> list[BlindSpot]:
    fixed = {
        BlindSpot.NO_CHANNEL: bool(channels.list_channels()),
        BlindSpot.NO_API_KEY: schedule.status().enabled,
        BlindSpot.NO_PUBLIC_URL: bool(settings().signwatch_public_url),
        BlindSpot.NO_HEARTBEAT: heartbeat.status().is_set,
    }
    dismissed = counters.read_family(reader(), Key.BLIND_SPOT_DISMISSED)
    return [spot for spot in BlindSpot if not fixed[spot] and spot not in dismissed]


def dismiss(name: str) -> None:
    if name not in list(BlindSpot):
        raise NotFoundError("There is no such blind spot.")
    with write_transaction() as session:
        counters.write(session, Key.BLIND_SPOT_DISMISSED, 1, of=name)
        audit.record(session, Action.SETTING, f"Dismissed the blind spot “{name.replace('_', ' ')}”")
