"""Each cause of a failed delivery in plain words, with what to do about it."""

from datetime import datetime
from typing import NamedTuple

from app.boldsign.facts import Environment
from app.core.rules.wording import exact
from app.receiving.rules.rejections import Cause, FaultCause


class Explanation(NamedTuple):
    title: str
    meaning: str
    remedy: str

    def with_detail(self, detail: str) -> "Explanation":
        return self._replace(meaning=self.meaning.format(detail=detail).strip())


_PROXY = "Check that nothing in front of signwatch drops or rewrites the X-BoldSign-Signature header."
REVEAL = "In BoldSign, open API > Webhooks, choose this webhook and click Reveal."

CAUSES: dict[str, Explanation] = {
    Cause.NO_SECRET: Explanation(
        "No secret yet",
        "This webhook has no secret in signwatch, so nothing can be verified.",
        f"{REVEAL} Paste the secret into signwatch.",
    ),
    Cause.MISSING_SIGNATURE: Explanation("No signature", "The request had no signature header.", _PROXY),
    Cause.MALFORMED_SIGNATURE: Explanation(
        "Malformed signature", "The signature header is not in BoldSign's form.", _PROXY
    ),
    Cause.WRONG_SECRET: Explanation(
        "Wrong secret",
        "The signature matches none of this webhook's secrets. {detail}",
        f"{REVEAL} Paste the current secret into signwatch.",
    ),
    Cause.OTHER_WEBHOOKS_SECRET: Explanation(
        "Another webhook's secret",
        "It verifies under the secret of the webhook “{detail}”, so URLs or secrets are swapped.",
        "Give each BoldSign webhook the URL whose secret it holds, or paste this one's own secret.",
    ),
    Cause.BODY_ALTERED: Explanation(
        "Body altered on the way",
        "The secret is right, but the body is not what BoldSign signed: {detail}.",
        "Make the proxy or gateway in front of signwatch pass bodies on byte for byte.",
    ),
    Cause.TOO_OLD: Explanation(
        "Signature too old",
        "The signature is right, but its time is outside this webhook's age limit. Retries can be a day old.",
        "Switch the age limit off or raise it in the webhook's settings, and check this server's clock.",
    ),
    Cause.ADDRESS_NOT_ALLOWED: Explanation(
        "Address not allowed",
        "The signature is right, but the request did not come from one of BoldSign's known addresses.",
        "Behind a proxy, set SIGNWATCH_TRUSTED_PROXIES. Otherwise switch the webhook's address guard off.",
    ),
    Cause.TOO_LARGE: Explanation(
        "Body too large",
        "The body was over 10 MiB, so it was not read.",
        "BoldSign's events are a few kilobytes. Check what else posts to this URL.",
    ),
    Cause.UNKNOWN_URL: Explanation(
        "Unknown URL",
        "It was posted to a path that belongs to no webhook in use.",
        "Copy the URL from signwatch's settings into the webhook in BoldSign again, or delete that webhook.",
    ),
    FaultCause.NOT_STORED: Explanation(
        "Could not be stored",
        "The delivery verified, but the database did not take it, so signwatch answered 503.",
        "Check the database and its disk: signwatch doctor tests both. BoldSign will retry.",
    ),
    FaultCause.TOO_SLOW: Explanation(
        "Answered too slowly",
        "The event was stored, but the answer took more than BoldSign's 10 seconds.",
        "Check the load on the server, its disk and the database.",
    ),
    FaultCause.NEVER_ARRIVED: Explanation(
        "Nothing arrives",
        "BoldSign's API shows events that did not reach signwatch, and no delivery has verified since.",
        "Check DNS, the firewall and the certificate, and in BoldSign that the webhook is enabled and has this URL.",
    ),
    FaultCause.WAS_DOWN: Explanation(
        "signwatch was down",
        "BoldSign's API shows events from a time when signwatch was not running, and no delivery has verified since.",
        "Wait for BoldSign's next retry, or resend an event from Webhook History in BoldSign.",
    ),
}


def explain(cause: str, detail: str = "") -> Explanation:
    return CAUSES[cause].with_detail(detail)


def wrong_secret_pattern(
    environment: Environment, *, others_verify: bool, verified_at: datetime | None, test_has_verified: bool
) -> str:
    """What the webhook's history says about why its secret is wrong."""
    if others_verify:
        return "Other deliveries to this URL verify, so a second BoldSign webhook may share it with its own secret."
    if verified_at:
        return f"It worked until {exact(verified_at)}, so the secret was probably rolled with no overlap."
    if environment is Environment.LIVE and test_has_verified:
        return "Test events verify and only Live ones fail, so this is probably the sandbox webhook's secret."
    return f"No {environment} delivery has ever verified, so the secret was probably pasted wrongly."
