"""Each cause of a rejection in plain words, with what to do about it."""

from typing import NamedTuple

from app.rules.rejections import Cause


class Explanation(NamedTuple):
    title: str
    meaning: str
    remedy: str


_PROXY = "Check that nothing in front of signwatch drops or rewrites the X-BoldSign-Signature header."
_REVEAL = "In BoldSign, open API > Webhooks, choose this webhook and click Reveal."

_EXPLANATIONS = {
    Cause.NO_SECRET: Explanation(
        "No secret yet",
        "This webhook has no secret in signwatch, so nothing can be verified.",
        f"{_REVEAL} Paste the secret into signwatch.",
    ),
    Cause.MISSING_SIGNATURE: Explanation("No signature", "The request had no signature header.", _PROXY),
    Cause.MALFORMED_SIGNATURE: Explanation(
        "Malformed signature", "The signature header is not in BoldSign's form.", _PROXY
    ),
    Cause.WRONG_SECRET: Explanation(
        "Wrong secret",
        "The signature matches none of this webhook's secrets.",
        f"{_REVEAL} Paste the current secret into signwatch.",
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
}


def explain(cause: Cause, detail: str = "") -> Explanation:
    explanation = _EXPLANATIONS[cause]
    return explanation._replace(meaning=explanation.meaning.format(detail=detail))
