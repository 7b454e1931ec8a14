"""Counts of documents per quarter hour, a unit that aligns with day boundaries in every time zone."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from functools import cache
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, Session, mapped_column

from app.boldsign import statuses
from app.boldsign.facts import Environment
from app.core.store.base import Base, microseconds, table_of
from app.core.store.bulk import BulkInsert
from app.documents.store.documents import Document

SLOT = timedelta(minutes=15)
_SLOT_MICROSECONDS = SLOT // timedelta(microseconds=1)
_RECOUNTED_AT_ONCE = 2000

# Measure -> (time column to bucket by, column values that a document must have). The last two make the funnel.
MEASURES: dict[str, tuple[str, dict[str, object]]] = {
    "sent": ("sent_at", {}),
    "viewed": ("viewed_at", {}),
    "completed": ("completed_at", {}),
    "declined": ("declined_at", {}),
    "sent_and_viewed": ("sent_at", {"was_viewed": True}),
    "sent_and_completed": ("sent_at", {"status": statuses.COMPLETED}),
}

RollupKey = tuple[Environment, str, int]


class Rollup(Base):
    __tablename__ = "rollups"

    environment: Mapped[Environment] = mapped_column(primary_key=True)
    slot: Mapped[int] = mapped_column(primary_key=True)
    sent: Mapped[int]
    viewed: Mapped[int]
    completed: Mapped[int]
    declined: Mapped[int]
    sent_and_viewed: Mapped[int]
    sent_and_completed: Mapped[int]


_COLUMNS = table_of(Rollup).columns


def slot_of(moment: datetime) -> int:
    return microseconds(moment) // _SLOT_MICROSECONDS


def counted_in(document: Mapping[Any, Any]) -> Iterator[RollupKey]:
    for measure, (time, required) in MEASURES.items():
        if document[time] and required.items() <= document.items():
            yield document["environment"], measure, slot_of(document[time])


_add = BulkInsert(
    table_of(Rollup),
    ("environment", "slot", *MEASURES),
    lambda insert: insert.on_conflict_do_update(
        index_elements=["environment", "slot"], set_={name: _COLUMNS[name] + insert.excluded[name] for name in MEASURES}
    ),
)


def apply_changes(session: Session, changes: Counter[RollupKey]) -> None:
    slots = {(environment, slot) for (environment, _, slot), change in changes.items() if change}
    _add(session, [(where, slot, *(changes[where, name, slot] for name in MEASURES)) for where, slot in slots])


def recount_from(session: Session, environment: Environment, measure: str, first_slot: int) -> int | None:
    """Recounts about `_RECOUNTED_AT_ONCE` documents. Returns the slot to continue from, or None at the end."""
    columns, (time, required) = table_of(Document).columns, MEASURES[measure]
    at = sa.type_coerce(columns[time], sa.BigInteger)
    slot = (at // _SLOT_MICROSECONDS).label("slot")
    documents = [Document.environment == environment, at >= first_slot * _SLOT_MICROSECONDS]
    old = [Rollup.environment == environment, Rollup.slot >= first_slot]
    last: int | None = session.scalar(
        sa.select(slot).where(*documents).order_by(at).offset(_RECOUNTED_AT_ONCE).limit(1)
    )
    if last is not None:
        documents.append(at < (last + 1) * _SLOT_MICROSECONDS)
        old.append(Rollup.slot <= last)
    counts = sa.select(slot, sa.func.count()).where(
        *documents, *(columns[name] == value for name, value in required.items())
    )
    session.connection().execute(sa.update(Rollup).where(*old).values({measure: 0}))
    found = session.execute(counts.group_by("slot"))
    apply_changes(session, Counter({(environment, measure, number): count for number, count in found}))
    return None if last is None else last + 1


def totals(
    session: Session, environment: Environment, ranges: Sequence[tuple[datetime, datetime]]
) -> list[Counter[str]]:
    """The total of each measure for each half-open range."""
    bounds = {
        f"{end}{n}": slot_of(moment) for n, pair in enumerate(ranges) for end, moment in zip("ab", pair, strict=True)
    }
    found = [Counter[str]() for _ in ranges]
    for number, *sums in session.connection().execute(_totals(len(ranges)), {"environment": environment, **bounds}):
        found[number].update(dict(zip(MEASURES, map(int, sums), strict=True)))
    return found


@cache
def _totals(ranges: int) -> sa.Select[*tuple[Any, ...]]:
    def bound(name: str) -> sa.Label[int]:
        return sa.bindparam(name, type_=sa.BigInteger).label(name[0])

    each = (
        sa.select(sa.literal_column(str(n), sa.Integer).label("n"), bound(f"a{n}"), bound(f"b{n}"))
        for n in range(ranges)
    )
    # MATERIALIZED stops PostgreSQL from planning the join once for each range.
    spans = sa.union_all(*each).cte().prefix_with("MATERIALIZED", dialect="postgresql")
    within = (
        (Rollup.environment == sa.bindparam("environment")) & (Rollup.slot >= spans.c.a) & (Rollup.slot < spans.c.b)
    )
    sums = (sa.func.sum(_COLUMNS[name]) for name in MEASURES)
    return sa.select(spans.c.n, *sums).join(Rollup, within).group_by(spans.c.n)
