"""Pagination through the documents API's lists: the current position, the next one, and when to stop."""

from itertools import pairwise

import msgspec
from msgspec.structs import replace

from app.reconciliation.rules.api_replies import ListPage

PAGE_SIZE = 100
# BoldSign serves only this many rows by page number; later rows need a cursor.
_PAGED_ROWS = 10_000
_OVERLAP = 600


class ListCursor(msgspec.Struct, frozen=True):
    page: int = 1
    cursor: int | None = None
    rows_read: int = 0
    total: int = 0
    newest: int = 0
    previous: int | None = None
    # Whether the rows so far came latest activity first, which BoldSign does not guarantee.
    in_order: bool = True
    at_end: bool = False


def page_error(position: ListCursor, listing: ListPage) -> str:
    """Why the page is unusable (it would end the listing early or loop forever), or an empty string."""
    if position.cursor is None and not listing.rows and listing.total > position.rows_read + PAGE_SIZE:
        return "BoldSign gave an empty page in the middle of a list."
    has_more = listing.is_full and listing.rows
    if position.cursor is not None and has_more and (listing.rows[-1].cursor or 0) > position.cursor:
        return "BoldSign's list does not move on from its cursor."
    return ""


def advance(position: ListCursor, listing: ListPage) -> ListCursor:
    times = [row.activity_at for row in listing.rows if row.activity_at]
    rows_read = position.rows_read + len(listing.rows)
    total = listing.total if position.cursor is None else position.total
    position = replace(
        position,
        rows_read=rows_read,
        total=total,
        newest=max(position.newest, *times, 0),
        previous=times[-1] if times else None,
        in_order=position.in_order
        and listing.sorted_by.casefold() in ("", "activitydate")
        and all(first >= second for first, second in pairwise(times)),
    )
    if not listing.is_full or not listing.rows or (position.cursor is None and rows_read == total < _PAGED_ROWS):
        return replace(position, at_end=True)
    last = listing.rows[-1].cursor or position.previous
    if position.cursor is None and (position.page * PAGE_SIZE < _PAGED_ROWS or last is None):
        return replace(position, page=position.page + 1)
    if last is None:
        return replace(position, at_end=True)
    # The API may skip rows that tie with the cursor, so overlap by one. `min` keeps the cursor decreasing.
    return replace(position, page=1, cursor=last + 1 if position.cursor is None else min(last + 1, position.cursor - 1))


def has_caught_up(position: ListCursor, swept_to: int | None, *, page_had_changes: bool, was_in_order: bool) -> bool:
    """Whether a sweep can stop. `swept_to` is the latest activity time that the last finished sweep saw."""
    if swept_to is None or position.at_end:
        # The first sweep reads one page to set `swept_to`; the backfill reads the rest.
        return True
    if not (was_in_order and position.in_order) or position.previous is None:
        return False
    return position.previous < swept_to - _OVERLAP or (position.previous <= swept_to and not page_had_changes)
