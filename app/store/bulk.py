"""Runs one statement for many rows without SQLAlchemy's per-value work, which costs more than the insert."""

from collections.abc import Mapping, Sequence
from functools import cache
from operator import itemgetter
from typing import Any

import sqlalchemy as sa


def execute_many(connection: sa.Connection, statement: sa.ClauseElement, rows: Sequence[Mapping[str, Any]]) -> None:
    """Values must be as the database stores them: times as microseconds, codes as plain text."""
    sql, positions = _compiled(statement, connection.dialect.name)
    connection.exec_driver_sql(sql, list(map(positions, rows) if positions else rows))


@cache
def _compiled(statement: sa.ClauseElement, dialect: str) -> tuple[str, "itemgetter[Any] | None"]:
    compiled = statement.compile(dialect=sa.make_url(_URLS[dialect]).get_dialect()())
    names = getattr(compiled, "positiontup", None)
    return compiled.string, itemgetter(*names) if names else None


_URLS = {"sqlite": "sqlite://", "postgresql": "postgresql+psycopg://"}
