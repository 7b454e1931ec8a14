"""Every kind of incident, each with all of its words."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Self

from app.receiving.rules.remedies import REVEAL


@dataclass(frozen=True, kw_only=True)
class Wording:
    title: str
    # What is being lost while the incident is open.
    impact: str
    # `{detail}` is filled in from the condition.
    meaning: str
    remedy: str
    # The evidence that ends it.
    resolved: str
    # How it ends when the thing that it watches is taken away.
    switched_off: str


_RETIRED = "The webhook was retired."
_ALWAYS_ON = "It is no longer checked."


class IncidentKind(StrEnum):
    wording: Wording

    def __new__(cls, code: str, wording: Wording) -> Self:
        member = str.__new__(cls, code)
        member._value_, member.wording = code, wording
        return member

    DELIVERY_FAILING = (
        "delivery_failing",
        Wording(
            title="Deliveries are failing",
            impact="Events are not being stored or forwarded.",
            meaning="{detail}",
            remedy="Follow the runbook's section on the cause.",
            resolved="A delivery verified, and BoldSign got its 200.",
            switched_off=_RETIRED,
        ),
    )
    SECRET_ROLLED = (
        "secret_rolled",
        Wording(
            title="The secret was rolled",
            impact="No event is lost while the old secret is still valid.",
            meaning="BoldSign signs with a new secret, and signwatch has only the old one. "
            "Every delivery fails once the old secret expires.",
            remedy=f"{REVEAL} Paste the new secret into signwatch.",
            resolved="A delivery verified under the new secret.",
            switched_off=_RETIRED,
        ),
    )
    UNUSUALLY_QUIET = (
        "unusually_quiet",
        Wording(
            title="Unusually quiet",
            impact="If this is an outage, events are being lost and BoldSign will disable the webhook.",
            meaning="{detail} signwatch cannot tell this silence from an outage.",
            remedy="Look at Webhook History in BoldSign. "
            "If deliveries fail there, check DNS, the firewall and the certificate.",
            resolved="A delivery verified.",
            switched_off=_RETIRED,
        ),
    )
    NEVER_DELIVERED = (
        "never_delivered",
        Wording(
            title="Verified, but never delivered",
            impact="If BoldSign is sending events, all of them are being lost.",
            meaning="{detail}",
            remedy="In BoldSign, check that the webhook was saved with the right environment and events, "
            "and look at its Webhook History.",
            resolved="Its first delivery verified.",
            switched_off=_RETIRED,
        ),
    )
    MISSED_EVENTS = (
        "missed_events",
        Wording(
            title="Events were missed",
            impact="Some events have not been stored or forwarded.",
            meaning="{detail} The timelines have been filled in.",
            remedy="Resend them from Webhook History in BoldSign, and check the webhook's list of events.",
            resolved="The missed events have arrived.",
            switched_off="The webhook was retired, or reconciliation was switched off.",
        ),
    )
    UNREACHABLE = (
        "unreachable",
        Wording(
            title="The public URL does not answer",
            impact="Events are probably not arriving.",
            meaning="{detail} BoldSign probably cannot reach it either.",
            remedy="Check DNS, the firewall, the certificate and the proxy in front of signwatch.",
            resolved="The public URL leads to signwatch again.",
            switched_off="The probe was switched off: there is no public URL.",
        ),
    )
    CERTIFICATE_EXPIRING = (
        "certificate_expiring",
        Wording(
            title="The certificate is about to expire",
            impact="No event is lost until it expires.",
            meaning="{detail} After that BoldSign cannot deliver.",
            remedy="Renew the public URL's certificate, and find out why it did not renew itself.",
            resolved="The public URL has a certificate that lasts two weeks or more.",
            switched_off="The check was switched off: there is no public HTTPS URL.",
        ),
    )
    RECONCILIATION_FAILING = (
        "reconciliation_failing",
        Wording(
            title="Reconciliation is failing",
            impact="Missed events are not being filled in.",
            meaning="{detail} Until it works, signwatch cannot see deliveries that never arrive.",
            remedy="Open the Reconciliation page, and test the API key in the settings.",
            resolved="A reconciliation run succeeded.",
            switched_off="Reconciliation was switched off: there is no API key.",
        ),
    )
    FORWARDING_FAILING = (
        "forwarding_failing",
        Wording(
            title="Forwarding is failing",
            impact="The destination is falling behind.",
            meaning="{detail} Its events are kept and retried, and BoldSign is not affected.",
            remedy="Open the Forwarding page to see what it answers, and fix the service or its URL.",
            resolved="The destination accepted an event.",
            switched_off="The destination was removed or paused.",
        ),
    )
    STORAGE_FAILING = (
        "storage_failing",
        Wording(
            title="The database refuses writes",
            impact="No event is being stored, for any webhook.",
            meaning="signwatch cannot store events, so it answers 503, and BoldSign counts each as a failure.",
            remedy="Check that the database is running, has its files, free space and rights, and is not locked. "
            "The log has the reason.",
            resolved="The database takes writes again. BoldSign retries what was not stored for a day.",
            switched_off=_ALWAYS_ON,
        ),
    )
    JOB_FAILING = (
        "job_failing",
        Wording(
            title="A background job is failing",
            impact="That job's work is not being done.",
            meaning="{detail}",
            remedy="Read the error in the server's log, and run signwatch doctor.",
            resolved="The job is working again.",
            switched_off=_ALWAYS_ON,
        ),
    )
    DISK_LOW = (
        "disk_low",
        Wording(
            title="The disk is nearly full",
            impact="No event is lost until it is full.",
            meaning="{detail} When it is full, every delivery fails.",
            remedy="Free some space, or move the data folder to a larger disk.",
            resolved="There is enough free space again.",
            switched_off="The check was switched off: signwatch cannot see PostgreSQL's disk.",
        ),
    )
