"""Blind spots: outages that this installation, as it is set up, could not prevent or warn of."""

from enum import StrEnum
from typing import NamedTuple

from app.alerting import channels, heartbeat, silence
from app.boldsign.facts import Environment
from app.core import audit
from app.core.context import settings
from app.core.rules.audit import Action
from app.core.store import counters
from app.core.store.counters import Key
from app.core.store.transactions import reader, write_transaction
from app.errors import NotFoundError, UnchangedError
from app.events.store.events import last_verified
from app.events.store.webhooks import all_webhooks
from app.receiving.secret_status import has_secret
from app.reconciliation import schedule


class BlindSpot(StrEnum):
    NO_CHANNEL = "no_channel"
    NO_SECRET = "no_secret"
    NO_API_KEY = "no_api_key"
    NO_PUBLIC_URL = "no_public_url"
    NO_HEARTBEAT = "no_heartbeat"
    TEST_SILENCE = "test_silence"
    NOT_DOCUMENTS = "not_documents"

    @property
    def meaning(self) -> str:
        return _MEANINGS[self]


_MEANINGS = {
    BlindSpot.NO_CHANNEL: "There is no notification channel, so nobody hears of an incident unless they look.",
    BlindSpot.NO_SECRET: "The webhook “{name}” has no secret, so its next delivery will be rejected.",
    BlindSpot.NO_API_KEY: "Reconciliation is off in Live, so deliveries that never arrive are noticed only after days.",
    BlindSpot.NO_PUBLIC_URL: "There is no public URL, so DNS and TLS go unchecked, and messages have no link.",
    BlindSpot.NO_HEARTBEAT: "There is no heartbeat URL, so nobody is told when signwatch itself stops.",
    BlindSpot.TEST_SILENCE: "Silence in Test is never reported, so BoldSign can disable a Test webhook unannounced "
    "if its deliveries stop arriving.",
    BlindSpot.NOT_DOCUMENTS: "Reconciliation cannot see template or sender-identity events, so an outage in which "
    "only a webhook's first such event fails would pass for a quiet week.",
}


class Found(NamedTuple):
    spot: BlindSpot
    text: str
    webhook_id: int | None = None


def undismissed() -> list[Found]:
    """A missing secret cannot be dismissed."""
    in_use, verified = [one for one in all_webhooks(reader()) if not one.retired_at], last_verified(reader())
    live, test = (
        {one.id for one in in_use if (one.id, where) in verified} for where in (Environment.LIVE, Environment.TEST)
    )
    clicked = {one.id for one in in_use if one.verify_clicked_at}
    api = schedule.status().api
    is_reconciled = api is not None and api.environment is Environment.LIVE
    present = {
        BlindSpot.NO_CHANNEL: not channels.list_channels(),
        BlindSpot.NO_API_KEY: api is None or (live and not is_reconciled),
        BlindSpot.NO_PUBLIC_URL: not settings().signwatch_public_url,
        BlindSpot.NO_HEARTBEAT: not heartbeat.status().is_set,
        # One that has only passed Verify may be for either environment.
        BlindSpot.TEST_SILENCE: test or clicked - live,
        BlindSpot.NOT_DOCUMENTS: is_reconciled and any(map(silence.takes_only_documents, live)),
    }
    dismissed = counters.read_family(reader(), Key.BLIND_SPOT_DISMISSED)
    without_secret = [
        Found(BlindSpot.NO_SECRET, BlindSpot.NO_SECRET.meaning.format(name=webhook.name), webhook.id)
        for webhook in in_use
        if webhook.id in live | test | clicked and not has_secret(webhook)
    ]
    return without_secret + [
        Found(spot, spot.meaning) for spot, is_so in present.items() if is_so and spot not in dismissed
    ]


def dismiss(name: str) -> None:
    if name not in set(BlindSpot) - {BlindSpot.NO_SECRET}:
        raise NotFoundError("There is no such blind spot.")
    with write_transaction() as session:
        if counters.read(session, Key.BLIND_SPOT_DISMISSED, of=name):
            raise UnchangedError("Nothing changed: that blind spot was already dismissed.")
        counters.write(session, Key.BLIND_SPOT_DISMISSED, 1, of=name)
        audit.record(session, Action.SETTING, f"Dismissed the blind spot “{name.replace('_', ' ')}”")
