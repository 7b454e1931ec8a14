"""Incident texts for pages and notifications. They contain no document or signer data."""

from datetime import datetime
from typing import NamedTuple

from app.alerting.rules.incidents import DISABLE, RETRIES_END, Condition, IncidentKey, IncidentKind, Severity
from app.boldsign.facts import Environment
from app.core.rules.wording import duration, exact
from app.receiving.rules.remedies import REVEAL, Explanation, explain


class Notification(NamedTuple):
    title: str
    body: str
    # None for a resolution.
    severity: Severity | None
    # Shared by all notifications of one incident, so that a paging service can group and resolve them.
    key: str


KINDS = {
    IncidentKind.DELIVERY_FAILING: Explanation("Deliveries are failing", "", ""),
    IncidentKind.SECRET_ROLLED: Explanation(
        "The secret was rolled",
        "BoldSign signs with a new secret, and signwatch has only the old one. "
        "Nothing has failed yet, but every delivery will once the old secret expires.",
        f"{REVEAL} Paste the new secret into signwatch.",
    ),
    IncidentKind.UNUSUALLY_QUIET: Explanation(
        "Unusually quiet",
        "{detail} Without reconciliation, signwatch cannot tell a quiet spell from an outage.",
        "Look at Webhook History in BoldSign. If deliveries fail there, check DNS, the firewall and the certificate.",
    ),
    IncidentKind.MISSED_EVENTS: Explanation(
        "Events were missed",
        "{detail} The timelines have been filled in.",
        "Look them up in BoldSign's Webhook History, and check the webhook's list of events.",
    ),
    IncidentKind.UNREACHABLE: Explanation(
        "The public URL does not answer",
        "{detail} BoldSign probably cannot reach it either.",
        "Check DNS, the firewall, the certificate and the proxy in front of signwatch.",
    ),
    IncidentKind.RECONCILIATION_FAILING: Explanation(
        "Reconciliation is failing",
        "{detail} Until it works, signwatch cannot see deliveries that never arrive.",
        "Open the Reconciliation page, and test the API key in the settings.",
    ),
    IncidentKind.FORWARDING_FAILING: Explanation(
        "Forwarding is failing",
        "{detail} Its events are kept and retried, and BoldSign is not affected.",
        "Open the Forwarding page to see what it answers, and mend the service or its URL.",
    ),
    IncidentKind.STORAGE_FAILING: Explanation(
        "The database refuses writes",
        "signwatch cannot store events, so it answers 503, and BoldSign counts each as a failure.",
        "Check that the database is running, has its files and free space, and is not locked. The log has the reason.",
    ),
    IncidentKind.DISK_LOW: Explanation(
        "The disk is nearly full",
        "{detail} When it is full, every delivery fails.",
        "Free some space, or move the data folder to a larger disk.",
    ),
}
_CERTIFICATE = Explanation(
    "The certificate is about to expire",
    "{detail} After that BoldSign cannot deliver.",
    "Renew the public URL's certificate, and find out why it did not renew itself.",
)
_FIXED = Explanation(
    "Fixed, waiting for BoldSign's next delivery",
    "What was rejected has been recovered, but BoldSign counts the webhook as failing until it gets a 200.",
    "Wait for the next event or retry, or resend an event from Webhook History in BoldSign.",
)
RE_ENABLE = "In BoldSign, open API > Webhooks and click Re-enable, then resend the failed events from Webhook History."

_RECOVERIES = {
    IncidentKind.DELIVERY_FAILING: "A delivery verified, and BoldSign got its 200.",
    IncidentKind.SECRET_ROLLED: "A delivery verified under the new secret.",
    IncidentKind.UNUSUALLY_QUIET: "A delivery verified.",
    IncidentKind.MISSED_EVENTS: "A day has passed with no more missed events.",
    IncidentKind.UNREACHABLE: "The probe of the public URL no longer finds a fault.",
    IncidentKind.RECONCILIATION_FAILING: "Reconciliation is no longer failing.",
    IncidentKind.STORAGE_FAILING: "The database takes writes again. BoldSign will retry what was not stored.",
    IncidentKind.FORWARDING_FAILING: "The destination accepted an event, or was removed.",
    IncidentKind.DISK_LOW: "There is enough free space again.",
}
RETIRED = "The webhook was retired."
CLOSED = "An admin closed it."


def resolution_of(kind: IncidentKind) -> str:
    return _RECOVERIES[kind]


def explanation_for(kind: IncidentKind, condition: Condition) -> Explanation:
    if kind is IncidentKind.DELIVERY_FAILING:
        return _FIXED if condition.fixed else explain(condition.cause, condition.detail)
    return (_CERTIFICATE if condition.cause else KINDS[kind]).with_detail(condition.detail)


def headline(key: IncidentKey, condition: Condition, webhook: str | None, *, now: datetime | None = None) -> str:
    """With `now`, describes the incident's current state. Without, describes it as a past incident."""
    title = KINDS[key.kind].title
    if key.kind is not IncidentKind.DELIVERY_FAILING:
        title = explanation_for(key.kind, condition).title
    elif now and now >= condition.since + DISABLE:
        title = "Probably disabled by BoldSign"
    elif now and condition.fixed:
        title = _FIXED.title
    test = " (Test)" if key.environment is Environment.TEST else ""
    return f"{title}: webhook “{webhook}”{test}" if webhook else title


def alert_text(kind: IncidentKind, condition: Condition, *, link: str, now: datetime) -> str:
    why = explanation_for(kind, condition)
    if kind is not IncidentKind.DELIVERY_FAILING:
        return "\n".join((why.meaning, f"What to do: {why.remedy}", link))
    retries_end_at, disable_at = condition.since + RETRIES_END, condition.since + DISABLE
    if now >= disable_at:
        deadline = f"BoldSign may have disabled the webhook, on {exact(disable_at)} at the earliest. {RE_ENABLE}"
    else:
        deadline = (
            f"BoldSign disables the webhook on {exact(disable_at)} at the earliest, in {duration(disable_at - now)}."
        )
        if now < retries_end_at:
            deadline += f" Its retries of the first event end on {exact(retries_end_at)} at the earliest."
    lines = (f"{why.title}. {why.meaning}", f"What to do: {why.remedy}", f"Failing since {exact(condition.since)}.")
    return "\n".join((*lines, deadline, link))
