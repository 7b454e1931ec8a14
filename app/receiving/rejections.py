"""The log of rejected deliveries."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import NamedTuple

from app.boldsign.facts import Environment
from app.core import audit
from app.core.rules.audit import Action
from app.core.rules.paging import Page
from app.core.rules.wording import plural
from app.core.store import counters
from app.core.store.counters import Key
from app.core.store.transactions import reader, write_transaction
from app.errors import NotFoundError, UnchangedError
from app.events.store.events import last_verified
from app.events.store.webhooks import webhook_names
from app.receiving.rules.filters import RejectionFilter
from app.receiving.rules.rejections import Cause, Evidence
from app.receiving.rules.remedies import Explanation, explain, wrong_secret_pattern
from app.receiving.store import rejections
from app.receiving.store.rejections import HeldBody, Rejection, RejectionGroup
from app.receiving.webhooks import UNKNOWN_URL


class RejectionLine(NamedTuple):
    rejection: Rejection
    webhook: str


class GroupLine(NamedTuple):
    group: RejectionGroup
    webhook: str
    why: Explanation


def by_cause(filters: RejectionFilter) -> list[GroupLine]:
    lines = []
    for group in rejections.groups(reader(), filters):
        newest, webhook = find(group.newest_id)
        lines.append(GroupLine(group, webhook, explanation_of(newest)))
    return lines


def explanation_of(row: Rejection) -> Explanation:
    # Skips the history-based detail for a recovered row: later verified deliveries do not explain its failure.
    return explain(row.cause, row.cause_detail if row.recovered_at else detail_of(row, last_verified(reader())))


def dismiss(rejection_id: int, *, group: Evidence | None) -> int:
    """Regrades rejections as noise, so that they no longer count against health. Returns how many."""
    row = find(rejection_id).rejection
    with write_transaction() as session:
        count = rejections.dismiss(session, row, group=group, at=datetime.now(UTC))
        if not count:
            raise UnchangedError("Nothing changed: what you chose was already dismissed or recovered.")
        audit.record(session, Action.INCIDENT, f"Dismissed {plural(count, 'rejection')} as noise")
    return count


def list_rejections(filters: RejectionFilter, *, cursor: str | None, limit: int) -> Page[RejectionLine]:
    names = webhook_names(reader())
    page = rejections.newest_rejections(reader(), filters, cursor=cursor, limit=limit)
    return page.map(lambda rejection: _line(rejection, names))


def find(rejection_id: int) -> RejectionLine:
    if rejection := reader().get(Rejection, rejection_id):
        return _line(rejection, webhook_names(reader()))
    raise NotFoundError("That rejection is no longer in the log, which keeps at most 30 days.")


def held_body(rejection_id: int) -> HeldBody:
    return reader().get(HeldBody, rejection_id) or HeldBody(body=b"")


def download_body(rejection_id: int) -> bytes:
    find(rejection_id)
    audit.record_and_commit(Action.DOWNLOAD, f"Downloaded the body of rejection {rejection_id}")
    return held_body(rejection_id).body


def noise_seen() -> int:
    return counters.read(reader(), Key.NOISE_SEEN)


def _line(rejection: Rejection, names: dict[int, str]) -> RejectionLine:
    return RejectionLine(rejection, names.get(rejection.webhook_id or 0, UNKNOWN_URL))


Verified = Mapping[tuple[int, Environment], datetime]


def detail_of(row: Rejection, verified: Verified) -> str:
    if row.cause is not Cause.WRONG_SECRET or row.webhook_id is None or row.evidence is Evidence.NOISE:
        return row.cause_detail
    verified_at = verified.get((row.webhook_id, row.environment))
    return wrong_secret_pattern(
        row.environment,
        others_verify=row.persistent or bool(verified_at and verified_at >= row.first_at),
        verified_at=verified_at,
        test_has_verified=(row.webhook_id, Environment.TEST) in verified,
    )
