"""Rids SQLite's search indexes of deleted text, which FTS5 keeps in its segments until it merges them all."""

import re
from itertools import islice

import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.core.rules.paging import NO_BOUND
from app.core.store.base import dialect_of
from app.documents.store.search_queries import TEXTS, TEXTS_BY_WORD

_PAGES_IN_A_STEP = 50
_FEW_PAGES = 10
# Older SQLite adds two levels with each full merge, and calls an index with over 2,000 corrupt. Newer SQLite stays
# below this number by itself, so its records are never edited.
_MOST_LEVELS = 200
# These keep the merged segment far above new ones, so that ordinary writes do not have to merge it again.
_LEVELS_KEPT = 20
_EMPTY_LEVEL = b"\0\0"
_VARINT = re.compile(rb"[\x80-\xff]*[\x00-\x7f]")


def merge_segments(session: Session, *, is_first: bool) -> bool:
    """Does one short step, in a transaction that indexes nothing else. Returns whether there may be more to do."""
    if dialect_of(session) != "sqlite":
        return False
    has_more = False
    for index in (_Index(session, TEXTS), _Index(session, TEXTS_BY_WORD)):
        if not is_first and index.merge(_PAGES_IN_A_STEP):
            has_more = True
        # Unless a merge ends on the last level, it keeps a marker that spells out each deleted token.
        elif is_first or index.structure()[1][-1:] == [_EMPTY_LEVEL]:
            index.start_full_merge()
            has_more = True
    return has_more


class _Index:
    def __init__(self, session: Session, table: sa.TableClause) -> None:
        self._session = session
        self._table = table
        self._pages = sa.table(f"{table.name}_data", sa.column("id"), sa.column("block"))
        self._is_structure = self._pages.c.id == 10

    def start_full_merge(self) -> None:
        if self._session.scalar(sa.select(self._pages.c.id).offset(_FEW_PAGES).limit(1)) is None:
            # FTS5 keeps a tiny index on its first levels, so no merge might ever reach the last.
            self._command("rebuild")
            return
        self._drop_spare_levels()
        # A new segment on the first level makes FTS5 gather all of them on a new last one.
        self._session.execute(self._table.insert().values(rowid=NO_BOUND, terms="new"))
        self._session.execute(self._table.delete().where(self._table.c.rowid == NO_BOUND))
        # A negative size starts afresh, so repeating it between other writes would never finish.
        self.merge(-_PAGES_IN_A_STEP)

    def merge(self, pages: int) -> bool:
        """Returns whether there was anything to merge."""
        changes = sa.select(sa.func.total_changes())
        before = self._session.scalar(changes)
        self._command("merge", pages)
        return bool(self._session.scalar(changes) - before > 1)

    def structure(self) -> tuple[list[bytes], list[bytes]]:
        """The header's fields and the levels, as in "Structure Record Format" at https://sqlite.org/fts5.html."""
        record = self._session.execute(sa.select(self._pages.c.block).where(self._is_structure)).scalar_one()
        numbers = iter(_VARINT.findall(record, 4))
        header, levels = [record[:4], *islice(numbers, 3)], []
        for merging in numbers:
            segments = next(numbers)
            count = sum((byte & 0x7F) << 7 * place for place, byte in enumerate(reversed(segments)))
            levels.append(b"".join([merging, segments, *islice(numbers, 3 * count)]))
        return header, levels

    def _drop_spare_levels(self) -> None:
        """Edits the record, because the only command that drops levels is `rebuild`, which cannot be done in steps."""
        (cookie, _, *totals), levels = self.structure()
        if len(levels) > _MOST_LEVELS:
            kept = levels[:_LEVELS_KEPT] + [level for level in levels[_LEVELS_KEPT:] if level != _EMPTY_LEVEL]
            # Makes this connection forget its copy of the record.
            self.merge(0)
            record = b"".join([cookie, bytes([len(kept)]), *totals, *kept])
            self._session.execute(self._pages.update().where(self._is_structure).values(block=record))

    def _command(self, name: str, value: int | None = None) -> None:
        table = self._table.name
        command = sa.text(f"INSERT INTO {table} ({table}, rank) VALUES (:name, :value)")
        self._session.execute(command, {"name": name, "value": value})
