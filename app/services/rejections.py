"""Reading the log of refused deliveries."""

from typing import NamedTuple

from app.errors import NotFoundError
from app.rules.filters import RejectionFilter
from app.rules.paging import Page
from app.services.webhooks import UNKNOWN_URL
from app.store import counters, rejections
from app.store.base import reader
from app.store.rejections import NOISE_SEEN, HeldBody, Rejection
from app.store.webhooks import webhook_names


class RejectionLine(NamedTuple):
    rejection: Rejection
    webhook: str


def list_rejections(wanted: RejectionFilter, *, cursor: str | None, limit: int) -> Page[RejectionLine]:
    names = webhook_names(reader())
    page = rejections.newest_rejections(reader(), wanted, cursor=cursor, limit=limit)
    return page.map(lambda rejection: _line(rejection, names))


def find(rejection_id: int) -> RejectionLine:
    if rejection := reader().get(Rejection, rejection_id):
        return _line(rejection, webhook_names(reader()))
    raise NotFoundError("That rejection is no longer in the log, which keeps at most 30 days.")


def held_body(rejection_id: int) -> bytes:
    held = reader().get(HeldBody, rejection_id)
    return held.body if held else b""


def noise_seen() -> int:
    return counters.read(reader(), NOISE_SEEN)


def _line(rejection: Rejection, names: dict[int, str]) -> RejectionLine:
    return RejectionLine(rejection, names.get(rejection.webhook_id or 0, UNKNOWN_URL))
