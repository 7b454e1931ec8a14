"""The wording of incidents, for pages and notifications. It never includes document or signer data."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from app.alerting.rules.incidents import Condition, Ending, Escalation, IncidentKey, Outcome, Severity
from app.alerting.rules.kinds import IncidentKind
from app.boldsign.facts import Environment
from app.boldsign.retries import DISABLE_AFTER, RETRIES_END
from app.core.rules.wording import duration, exact
from app.receiving.rules.remedies import Explanation, explain


class Notification(NamedTuple):
    title: str
    body: str
    # None when the incident has ended.
    severity: Severity | None
    # A paging service groups notifications by this key, and resolves them by it.
    key: str
    # The keys of the incident's earlier pages, which its ending must resolve too.
    earlier_keys: Sequence[str] = ()
    # False for an ending that does not say the failure is over.
    is_recovery: bool = True


_FIXED = Explanation(
    "Fixed, waiting for BoldSign's next delivery",
    "What was rejected has been recovered, but BoldSign counts the webhook as failing until it gets a 200.",
    "Wait for the next event or retry, or resend an event from Webhook History in BoldSign.",
)
RE_ENABLE = "In BoldSign, open API > Webhooks and click Re-enable, then resend the failed events from Webhook History."
UNCONFIRMED = (
    "Unconfirmed: these requests are retried as BoldSign retries, but nothing proves that BoldSign sent them. "
    "If its Webhook History shows no failure, dismiss them."
)
_NOT_EVIDENCE = {
    Outcome.DISMISSED: "An admin dismissed its evidence.",
    Outcome.CLOSED: "An admin closed it.",
}


def how_it_ended(kind: IncidentKind, ending: Ending) -> str:
    own = kind.wording.resolved if ending.outcome is Outcome.RESOLVED else kind.wording.switched_off
    return ending.how or _NOT_EVIDENCE.get(ending.outcome, own)


def recovery_summary(affected: int, missing: int) -> str:
    if not missing:
        return f"All {affected:,} affected events are stored." if affected > 1 else "The affected event is stored."
    which = f"{missing:,} of {affected:,} affected events" if affected > 1 else "The affected event"
    return f"{which} had not arrived by then. BoldSign retries for a day; after that, resend from Webhook History."


def explanation_for(kind: IncidentKind, condition: Condition) -> Explanation:
    if kind is IncidentKind.DELIVERY_FAILING:
        return _FIXED if condition.fixed else explain(condition.cause, condition.detail)
    return Explanation(kind.wording.title, kind.wording.meaning, kind.wording.remedy).with_detail(condition.detail)


def is_probably_disabled(kind: IncidentKind, condition: Condition, now: datetime) -> bool:
    has_countdown = kind is IncidentKind.DELIVERY_FAILING and condition.escalation is not Escalation.UNCONFIRMED
    return has_countdown and now >= condition.since + DISABLE_AFTER


def headline(key: IncidentKey, condition: Condition, webhook: str | None, *, now: datetime | None = None) -> str:
    """With `now`, the current state of an open incident. Without, what a past incident was."""
    title = key.kind.wording.title
    if now and is_probably_disabled(key.kind, condition, now):
        title = "Probably disabled by BoldSign"
    elif now and condition.fixed:
        title = _FIXED.title
    elif not condition.confirmed:
        title = "Deliveries may be failing"
    if webhook:
        return f"{title}: webhook “{webhook}”{' (Test)' if key.environment is Environment.TEST else ''}"
    return f"{title}: {key.job}" if key.job else title


def alert_text(kind: IncidentKind, condition: Condition, *, link: str, now: datetime) -> str:
    why = explanation_for(kind, condition)
    if kind is not IncidentKind.DELIVERY_FAILING:
        return "\n".join((why.meaning, f"What to do: {why.remedy}", link))
    retries_end_at, disable_at = condition.since + RETRIES_END, condition.since + DISABLE_AFTER
    if now >= disable_at:
        deadline = f"BoldSign may have disabled the webhook, on {exact(disable_at)} at the earliest. {RE_ENABLE}"
    else:
        left = duration(disable_at - now)
        deadline = f"BoldSign disables the webhook on {exact(disable_at)} at the earliest, in {left}."
        if now < retries_end_at:
            deadline += f" Its retries of the first event end on {exact(retries_end_at)} at the earliest."
    lines = (
        f"{why.title}. {why.meaning}",
        "" if condition.confirmed else UNCONFIRMED,
        f"What to do: {why.remedy}",
        f"Failing since {exact(condition.since)}.",
        deadline if condition.confirmed else f"If they are BoldSign's: {deadline}",
    )
    return "\n".join((*filter(None, lines), link))


def ending_text(outcome: Outcome, how: str, *, since: datetime, link: str, now: datetime) -> str:
    """It gives the time, since a message that waited for its channel may arrive during the next outage."""
    caveat = "" if outcome is Outcome.RESOLVED else " signwatch has no evidence that anything was fixed."
    return f"{how}\n{outcome.label} on {exact(now)}, after {duration(now - since)}.{caveat}\n{link}"
