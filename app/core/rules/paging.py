"""Keyset paging, so that a deep page is as cheap as the first."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from app.errors import InputError

T = TypeVar("T")
U = TypeVar("U")

# Above every row's id, and short enough for a cursor.
NO_BOUND = 10**17
_NUMBER = re.compile(r"-?[0-9]{1,18}")


@dataclass(frozen=True)
class Page(Generic[T]):
    items: list[T]
    next_cursor: str | None = None

    def map(self, convert: Callable[[T], U]) -> "Page[U]":
        return Page([convert(item) for item in self.items], self.next_cursor)


def page_of(rows: Sequence[T], limit: int, key: Callable[[T], tuple[int, ...]]) -> Page[T]:
    """Fetch `rows` with `limit + 1`: the extra row shows whether there is a next page."""
    cursor = "_".join(map(str, key(rows[limit - 1]))) if len(rows) > limit else None
    return Page(list(rows[:limit]), cursor)


def parse_cursor(cursor: str, parts: int = 1) -> list[int]:
    numbers = cursor.strip().split("_")
    if len(numbers) != parts or not all(map(_NUMBER.fullmatch, numbers)):
        raise InputError("That cursor does not belong to this list. Start again from the first page.")
    return [int(number) for number in numbers]


def cursor_id(cursor: str | None) -> int:
    """The id below which a page starts."""
    return parse_cursor(cursor)[0] if cursor else NO_BOUND


def page_of_list(items: Sequence[T], id_of: Callable[[T], int], *, cursor: str | None, limit: int) -> Page[T]:
    """Pages a short list in memory, highest id first."""
    below = cursor_id(cursor)
    rest = sorted((item for item in items if id_of(item) < below), key=id_of, reverse=True)
    return page_of(rest, limit, lambda item: (id_of(item),))


def iter_pages(fetch: Callable[[str | None], Page[T]]) -> Iterator[list[T]]:
    """Each page's items. The first is fetched at once, so that a bad query fails before a download has begun."""

    def following(page: Page[T]) -> Iterator[list[T]]:
        yield page.items
        while page.next_cursor:
            yield (page := fetch(page.next_cursor)).items

    return following(fetch(None))
