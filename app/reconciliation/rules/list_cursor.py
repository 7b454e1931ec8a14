"""Where a walk through one of the API's lists stands, and where it goes next."""

from itertools import pairwise

import msgspec
from msgspec.structs import replace

from app.reconciliation.rules.api_replies import Listing

PAGE_SIZE = 100
# Page numbers reach no further than this.
_PAGED_ROWS = 10_000
_OVERLAP = 600


class Walk(msgspec.Struct, frozen=True):
    page: int = 1
    cursor: int | None = None
    rows_read: int = 0
    total: int = 0
    newest: int = 0
    previous: int | None = None
    # That lists come with the latest activity first is likely, but BoldSign does not promise it.
    in_order: bool = True
    at_end: bool = False


def fault_in(walk: Walk, listing: Listing) -> str:
    """Taking such a page would end a walk early, or keep it from ever ending."""
    if walk.cursor is None and not listing.rows and listing.total > walk.rows_read + PAGE_SIZE:
        return "BoldSign gave an empty page in the middle of a list."
    if walk.cursor is not None and listing.is_full and listing.rows and (listing.rows[-1].cursor or 0) > walk.cursor:
        return "BoldSign's list does not move on from its cursor."
    return ""


def step(walk: Walk, listing: Listing) -> Walk:
    times = [row.activity_at for row in listing.rows if row.activity_at]
    rows_read = walk.rows_read + len(listing.rows)
    total = listing.total if walk.cursor is None else walk.total
    walk = replace(
        walk,
        rows_read=rows_read,
        total=total,
        newest=max(walk.newest, *times, 0),
        previous=times[-1] if times else None,
        in_order=walk.in_order
        and listing.sorted_by.casefold() in ("", "activitydate")
        and all(first >= second for first, second in pairwise(times)),
    )
    if not listing.is_full or not listing.rows or (walk.cursor is None and rows_read == total < _PAGED_ROWS):
        return replace(walk, at_end=True)
    last = listing.rows[-1].cursor or walk.previous
    if walk.cursor is None and (walk.page * PAGE_SIZE < _PAGED_ROWS or last is None):
        return replace(walk, page=walk.page + 1)
    if last is None:
        return replace(walk, at_end=True)
    # Rows that tie with the cursor may be left out, so start just before it; but always move on.
    return replace(walk, page=1, cursor=last + 1 if walk.cursor is None else min(last + 1, walk.cursor - 1))


def has_caught_up(walk: Walk, swept_to: int | None, *, page_had_news: bool, was_in_order: bool) -> bool:
    """`swept_to` is the latest activity that the last finished sweep saw, by BoldSign's own clock."""
    if swept_to is None or walk.at_end:
        # The first sweep only marks the place. The backfill reads on from there.
        return True
    if not (was_in_order and walk.in_order) or walk.previous is None:
        return False
    return walk.previous < swept_to - _OVERLAP or (walk.previous <= swept_to and not page_had_news)
