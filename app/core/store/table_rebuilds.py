"""Makes `op.batch_alter_table` safe on SQLite, where it copies a table, drops the original and renames the copy."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import sqlalchemy as sa
from alembic.ddl.sqlite import SQLiteImpl
from alembic.operations.batch import ApplyBatchImpl

from app.errors import StorageError


class PreservingSQLiteImpl(SQLiteImpl):
    """Preserves what Alembic's reflection misses. Setting `__dialect__` registers this class with Alembic."""

    __dialect__ = "sqlite"

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        # Statements to run once a copy has replaced its original table, keyed by the copy's name.
        self._to_restore: dict[str, list[sa.Executable]] = {}

    def prep_table_for_batch(self, batch_impl: ApplyBatchImpl, table: sa.Table) -> None:
        copy = batch_impl.new_table
        assert copy is not None
        self._refuse_virtual(table.name)
        key = list(copy.primary_key)
        if len(key) == 1 and isinstance(key[0].type, sa.Integer):
            # Only a key spelled INTEGER stays SQLite's rowid.
            key[0].type = sa.Integer()
        self._to_restore[copy.name] = [
            *self._keep_autoincrement(batch_impl, copy),
            *self._keep_indexes_and_triggers(batch_impl),
        ]

    def rename_table(self, old_table_name: str, new_table_name: str, schema: str | None = None) -> None:
        super().rename_table(old_table_name, new_table_name, schema)
        for statement in self._to_restore.pop(old_table_name, []):
            self._exec(statement)

    def _refuse_virtual(self, name: str) -> None:
        for virtual, *_ in self._rows("SELECT name FROM sqlite_master WHERE sql LIKE 'CREATE VIRTUAL TABLE%'"):
            if re.fullmatch(rf"{re.escape(virtual)}(_(config|content|data|docsize|idx))?", name):
                raise StorageError(
                    f"A migration tried to rebuild {name}, which would destroy a search index, so nothing was changed. "
                    f"Create {virtual} anew with SQL instead."
                )

    def _keep_autoincrement(self, batch: ApplyBatchImpl, copy: sa.Table) -> list[sa.Executable]:
        name = batch.table.name
        [(definition,)] = self._rows("SELECT sql FROM sqlite_master WHERE type = 'table' AND name = ?", name)
        had_it = re.search(r"\bAUTOINCREMENT\b", definition, re.IGNORECASE)
        if not (had_it and batch.table_kwargs.get("sqlite_autoincrement", True)):
            return []
        copy.dialect_options["sqlite"]["autoincrement"] = True
        # The copy knows only the highest id that is still there, not the highest that was ever given out.
        [(mark,)] = self._rows("SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = ?", name)
        return [
            sa.text("DELETE FROM sqlite_sequence WHERE name = :name AND seq < :mark").bindparams(name=name, mark=mark),
            sa.text(
                "INSERT INTO sqlite_sequence SELECT :name, :mark WHERE :name NOT IN (SELECT name FROM sqlite_sequence)"
            ).bindparams(name=name, mark=mark),
        ]

    def _keep_indexes_and_triggers(self, batch: ApplyBatchImpl) -> list[sa.Executable]:
        """Reuses the original SQL: reflection loses triggers, expressions, DESC and all but one line of a WHERE."""
        reflected = {index.name for index in batch.table.indexes}
        renamed = {old for old, column in batch.columns.items() if column.name != old}
        kept: list[sa.Executable] = []
        for name, definition in self._rows(
            "SELECT name, sql FROM sqlite_master WHERE tbl_name = ? AND type != 'table' AND sql IS NOT NULL",
            batch.table.name,
        ):
            # Alembic handles an index that the migration drops, or whose column it renames.
            if name in reflected and (name not in batch.indexes or renamed & set(re.findall(r"\w+", definition))):
                continue
            batch.indexes.pop(name, None)
            kept.append(sa.text(definition.replace(":", r"\:")))
        return kept

    def _rows(self, query: str, *parameters: str) -> list[Any]:
        assert self.connection is not None
        return list(self.connection.exec_driver_sql(query, parameters))


@contextmanager
def checking_foreign_keys(connection: sa.Connection) -> Iterator[None]:
    """Fails if the block leaves rows without their parent. Earlier orphans must not keep signwatch from starting."""
    earlier = _orphans(connection)
    yield
    if orphans := _orphans(connection) - earlier:
        found = ", ".join(f"{count:,} in {table}" for table, count in sorted(orphans.items()))
        raise StorageError(f"The upgrade would leave rows that break a foreign key ({found}), so nothing was changed.")


def _orphans(connection: sa.Connection) -> Counter[str]:
    # PostgreSQL goes on enforcing its foreign keys during a migration.
    if connection.dialect.name != "sqlite":
        return Counter()
    return Counter(connection.exec_driver_sql("PRAGMA foreign_key_check").scalars())
