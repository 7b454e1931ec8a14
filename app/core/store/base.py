"""The declarative base, column types and query helpers that all tables share."""

import enum
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

import sqlalchemy as sa
from flask_sqlalchemy import SQLAlchemy
from sqlalchemy import orm
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.orm import DeclarativeBase, QueryableAttribute, Session

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)

# SQLite makes a primary key the rowid only when its type is spelled INTEGER.
BigInteger = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
# Without this SQLite reuses the ids of deleted rows, and readers that follow a table by id would miss rows.
AUTOINCREMENT = {"sqlite_autoincrement": True}
Conditions = list[sa.ColumnElement[bool]]


def microseconds(moment: datetime) -> int:
    return (moment - _EPOCH) // _MICROSECOND


def from_microseconds(value: int) -> datetime:
    return _EPOCH + value * _MICROSECOND


class Instant(sa.TypeDecorator[datetime]):
    """Microseconds since 1970: small, and the same on both databases whatever their time zone."""

    impl = sa.BigInteger
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: sa.Dialect) -> int | None:
        return None if value is None else microseconds(value)

    def process_result_value(self, value: int | None, dialect: sa.Dialect) -> datetime | None:
        return None if value is None else from_microseconds(value)


class OnStepBack(enum.Enum):
    """How a stored time moves when the clock is set back."""

    # Moves back by the size of the step, so that a pending wait keeps its real length.
    SHIFT = enum.auto()
    # Compresses future times into about one second, in order. A success left in the future would hide later failures.
    SQUEEZE = enum.auto()


def moving(how: OnStepBack, *, where: str = "TRUE", index: bool = False) -> orm.MappedColumn[Any]:
    """A time column that `clock_steps` adjusts when the clock is set back, in the rows that match `where`."""
    return orm.mapped_column(index=index, info={"on_step_back": how, "where": where})


class Base(DeclarativeBase):
    metadata = sa.MetaData(
        naming_convention={
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "pk": "pk_%(table_name)s",
        }
    )
    registry = orm.registry(
        metadata=metadata,
        type_annotation_map={
            int: BigInteger,
            str: sa.Text,
            datetime: Instant,
            enum.Enum: sa.Enum(
                enum.Enum, native_enum=False, length=40, values_callable=lambda kind: [one.value for one in kind]
            ),
        },
    )


db = SQLAlchemy(model_class=Base)


def table_of(model: type[Base]) -> sa.Table:
    return Base.metadata.tables[model.__tablename__]


def dialect_of(session: Session) -> str:
    return session.get_bind().dialect.name


def insert_into(model: type[Base], dialect: str) -> sqlite.Insert | postgresql.Insert:
    """The dialect's own INSERT, which supports ON CONFLICT."""
    return (sqlite if dialect == "sqlite" else postgresql).insert(table_of(model))  # type: ignore[no-any-return]


def upsert(session: Session, model: type[Base], key: list[str], rows: list[dict[str, Any]]) -> None:
    if rows:
        statement = insert_into(model, dialect_of(session))
        changes = {name: statement.excluded[name] for name in rows[0] if name not in key}
        session.connection().execute(statement.on_conflict_do_update(index_elements=key, set_=changes), rows)


def partial_index(name: str, *columns: str, where: str) -> sa.Index:
    return sa.Index(name, *columns, sqlite_where=sa.text(where), postgresql_where=sa.text(where))


def all_equal(*wanted: tuple[QueryableAttribute[Any], object]) -> list[sa.ColumnElement[bool]]:
    """One condition for each column that is given a value."""
    return [column == value for column, value in wanted if value]


def as_dict(result: Iterable[Sequence[Any]]) -> dict[Any, Any]:
    """Two columns as a dict. `dict(result)` would take a result for a mapping, because it has `keys`."""
    return {row[0]: row[1] for row in result}


def count_where(session: Session, *conditions: sa.ColumnElement[bool] | sa.TextClause) -> int:
    return session.scalar(sa.select(sa.func.count()).where(*conditions)) or 0


def exists_where(session: Session, *conditions: sa.ColumnElement[bool]) -> bool:
    return bool(session.scalar(sa.select(sa.exists().where(*conditions))))
