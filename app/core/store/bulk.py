"""Bulk inserts that skip SQLAlchemy's and the driver's per-value processing, which costs more than the insert."""

from collections.abc import Callable, Mapping, Sequence
from operator import itemgetter
from typing import Any

import msgspec
import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.orm import Session

Insert = sqlite.Insert | postgresql.Insert
# Gives one field of the row that is being inserted, by name and type.
Field = Callable[[str, sa.types.TypeEngine[Any]], sa.ColumnElement[Any]]
Rows = Sequence[Sequence[object]]
# PostgreSQL refuses a jsonb value of 256 MiB.
_MOST_JSON_BYTES = 32 * 1024 * 1024


def ignore_conflicts(insert: Insert) -> Insert:
    return insert.on_conflict_do_nothing()


class BulkInsert:
    """Rows are tuples in the order of `fields`, with times as microseconds. A field fills the column of its name."""

    def __init__(
        self,
        table: sa.TableClause,
        fields: Sequence[str],
        on_conflict: Callable[[Insert], Insert] = lambda insert: insert,
        computed: Callable[[Field], Mapping[str, sa.ColumnElement[Any]]] = lambda field: {},
    ) -> None:
        self._table = table
        self._fields = fields
        self._on_conflict = on_conflict
        self._computed = computed
        self._compiled: dict[str, tuple[str, Callable[[Rows], Any]]] = {}

    def __call__(self, session: Session, rows: Rows) -> None:
        if rows:
            connection = session.connection()
            if (name := connection.dialect.name) not in self._compiled:
                build = self._for_sqlite if name == "sqlite" else self._for_postgresql
                self._compiled[name] = build(connection.dialect)
            sql, parameters = self._compiled[name]
            connection.exec_driver_sql(sql, parameters(rows))

    def _for_sqlite(self, dialect: sa.Dialect) -> tuple[str, Callable[[Rows], Any]]:
        values = self._values(lambda name, kind: sa.bindparam(f"f{self._fields.index(name)}", type_=kind))
        compiled = self._on_conflict(sqlite.insert(self._table).inline().values(values)).compile(dialect=dialect)
        positions = [int(name[1:]) for name in compiled.positiontup or ()]
        if positions == list(range(len(self._fields))):
            return compiled.string, list
        return compiled.string, lambda rows: list(map(itemgetter(*positions), rows))

    def _for_postgresql(self, dialect: sa.Dialect) -> tuple[str, Callable[[Rows], Any]]:
        """Sends the rows as one JSON array, so that one statement inserts them all."""
        source = sa.func.jsonb_array_elements(sa.text("CAST(%(rows)s AS jsonb)")).alias("given")

        def field(name: str, kind: sa.types.TypeEngine[Any]) -> sa.ColumnElement[Any]:
            text = sa.literal_column(f"(given ->> {self._fields.index(name)})", sa.Text)
            return (
                sa.func.decode(text, sa.text("'base64'")) if isinstance(kind, sa.LargeBinary) else sa.cast(text, kind)
            )

        values = self._values(field)
        insert = postgresql.insert(self._table).from_select(
            list(values), sa.select(*values.values()).select_from(source)
        )
        sql = self._on_conflict(insert).compile(dialect=dialect).string.replace("%%(rows)s", "%(rows)s")
        return sql, _as_json

    def _values(self, field: Field) -> dict[str, sa.ColumnElement[Any]]:
        plain = {
            column.name: field(column.name, column.type)
            for column in self._table.columns
            if column.name in self._fields
        }
        return plain | dict(self._computed(field))


def _as_json(rows: Rows) -> list[dict[str, str]]:
    if len(array := msgspec.json.encode(rows)) <= _MOST_JSON_BYTES or len(rows) == 1:
        return [{"rows": array.decode()}]
    return _as_json(rows[: len(rows) // 2]) + _as_json(rows[len(rows) // 2 :])
