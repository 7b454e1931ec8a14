"""Checks that the public URL leads to this installation's receiver.

The probe is a GET, so no receiver that it reaches counts it as a delivery or a Verify click.
"""

import re
import secrets
from datetime import datetime

from app.alerting import self_checks
from app.alerting.clients import http_client
from app.alerting.rules.checks import ProbeRecord
from app.core.clients.failures import bad_status
from app.core.context import settings, vault
from app.errors import SendError
from app.events.store.webhooks import RECEIVER_PATH

_QUERY = re.compile(r"probe=([0-9a-f]{32})")


def answer_to(query: str) -> bytes | None:
    """The reply to a probe, which only this installation's key can produce. None for any other query string."""
    asked = _QUERY.fullmatch(query)
    return vault().derive(f"answer to probe {asked[1]}").hex().encode() if asked else None


def try_now() -> datetime | None:
    """Probes the public URL. Returns the TLS certificate's expiry, if any, or raises SendError."""
    query = f"probe={secrets.token_hex(16)}"
    reply = http_client.get(f"{settings().signwatch_public_url}{RECEIVER_PATH}?{query}")
    if 300 <= reply.status < 400:
        raise SendError(f"It answered with a redirect ({reply.status}), where BoldSign needs a 200.")
    if reply.status != 200:
        raise SendError(bad_status(reply.status))
    if reply.body != answer_to(query):
        raise SendError("Something answered, but not this installation of signwatch.")
    return reply.certificate_ends_at


def tick() -> None:
    if url := settings().signwatch_public_url:
        self_checks.run_if_due(url, try_now)


def record() -> ProbeRecord | None:
    check = self_checks.outcome(settings().signwatch_public_url)
    return ProbeRecord(check.worked_at, check.failures, check.problem, check.certificate_ends_at) if check else None
