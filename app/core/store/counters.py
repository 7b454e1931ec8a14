"""Named numbers: totals, and how far each reader of a table has come."""

from datetime import datetime

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, Session, mapped_column

from app.core.store.base import Base, from_microseconds, microseconds, upsert

RECONCILIATION_REQUESTED = "reconciliation.requested"


class Counter(Base):
    __tablename__ = "counters"

    name: Mapped[str] = mapped_column(primary_key=True)
    value: Mapped[int]


_READ = sa.select(Counter.value).where(Counter.name == sa.bindparam("name"))


def read(session: Session, name: str) -> int:
    return session.connection().scalar(_READ, {"name": name}) or 0


def starting_with(session: Session, prefix: str) -> dict[str, int]:
    rows = session.execute(sa.select(Counter.name, Counter.value).where(Counter.name.startswith(prefix)))
    return {name.removeprefix(prefix): value for name, value in rows}


def write(session: Session, name: str, value: int) -> None:
    upsert(session, Counter, ["name"], [{"name": name, "value": value}])


def add(session: Session, name: str, amount: int) -> int:
    total = read(session, name) + amount
    if amount:
        write(session, name, total)
    return total


def read_time(session: Session, name: str) -> datetime | None:
    value = read(session, name)
    return from_microseconds(value) if value else None


def write_time(session: Session, name: str, moment: datetime | None) -> None:
    write(session, name, microseconds(moment) if moment else 0)
