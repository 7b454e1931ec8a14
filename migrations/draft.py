"""Drafts the next migration from the models: `make migration NAME="Add accounts"`.

It compares them with a database in memory, so it reads no settings and touches no installation.
"""

import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

import click
import sqlalchemy as sa
from alembic import command
from alembic.autogenerate import produce_migrations, render_python_code
from alembic.operations import ops
from alembic.runtime.migration import MigrationContext
from alembic.util import template_to_file
from sqlalchemy.dialects import sqlite

from app import paths
from app.core.store import schema

_RUFF_SETTINGS = Path(__file__).resolve().parents[1] / "pyproject.toml"


@click.command()
@click.argument("name")
def main(name: str) -> None:
    if not re.fullmatch(r"[A-Za-z][^\\\"\n]{0,99}", name := name.strip()):
        raise click.ClickException('Give a short name without quotes, as in: make migration NAME="Add accounts"')
    changes = changes_to(schema.metadata())
    if changes.is_empty():
        click.echo("There is no difference between the models and the migrations, so nothing was written.")
        return
    click.echo(f"Wrote {write(name, changes)}. Read it before you commit it.")
    for warning in warnings_about(changes):
        click.echo(f"Warning: {warning}", err=True)


def changes_to(models: sa.MetaData) -> ops.UpgradeOps:
    with sa.create_engine("sqlite://", poolclass=sa.NullPool).begin() as connection:
        command.upgrade(schema.alembic_config(connection), "head")
        context = MigrationContext.configure(connection, opts={"include_name": schema.is_modelled})
        changes = produce_migrations(context, models).upgrade_ops
        assert changes is not None
        handled = {one.index_name for one in _operations(changes) if isinstance(one, ops.DropIndexOp)}
        for table, index in _with_another_where(connection, models):
            if index.name not in handled:
                # First and last, because either condition may name a column that only its own side has.
                changes.ops.insert(0, ops.ModifyTableOps(table, [ops.DropIndexOp(str(index.name), table)]))
                changes.ops.append(ops.ModifyTableOps(table, [ops.CreateIndexOp.from_index(index)]))
    return changes


def write(name: str, changes: ops.UpgradeOps) -> Path:
    head = schema.head()
    revision, slug = str(int(head) + 1), "_".join(re.findall(r"[a-z0-9]+", name.lower()))
    code = render_python_code(changes, render_as_batch=True, render_item=_render)
    path = paths.MIGRATIONS / "versions" / f"{revision}_{slug}.py"
    template_to_file(
        paths.MIGRATIONS / "script.py.mako",
        path,
        "utf-8",
        message=f"{name.rstrip('.')}.",
        up_revision=revision,
        down_revision=head,
        upgrades=re.sub(r"# ###.*|, schema=None", "", code).strip(),
    )
    for action in (["check", "--fix-only"], ["format"]):
        subprocess.run([sys.executable, "-m", "ruff", *action, "--quiet", "--config", _RUFF_SETTINGS, path], check=True)
    return path


def warnings_about(changes: ops.UpgradeOps) -> Iterator[str]:
    for one in _operations(changes):
        if isinstance(one, ops.AddColumnOp) and not one.column.nullable and one.column.server_default is None:
            yield f"{one.table_name}.{one.column.name} needs a value for existing rows. Give it a server_default."
        elif isinstance(one, ops.DropColumnOp):
            yield f"It drops {one.table_name}.{one.column_name} with its data. If that is a rename, write it as one."
        elif isinstance(one, ops.DropTableOp):
            yield f"It drops {one.table_name} with its data. If that is a rename, write it as one."


def _operations(changes: ops.OpContainer) -> Iterator[ops.MigrateOperation]:
    for one in changes.ops:
        yield from _operations(one) if isinstance(one, ops.OpContainer) else [one]


def _with_another_where(connection: sa.Connection, models: sa.MetaData) -> Iterator[tuple[str, sa.Index]]:
    """Alembic does not compare the conditions of partial indexes."""
    stored = {
        index["name"]: str(index.get("dialect_options", {}).get("sqlite_where"))
        for indexes in sa.inspect(connection).get_multi_indexes().values()
        for index in indexes
    }
    for table in models.sorted_tables:
        for index in sorted(table.indexes, key=lambda one: str(one.name)):
            if index.name in stored and stored[index.name] != str(index.dialect_options["sqlite"]["where"]):
                yield table.name, index


def _render(kind: str, item: Any, _: object) -> str | Literal[False]:
    """In SQLAlchemy's own terms, which suit both databases and stay the same when the models change."""
    if kind == "type":
        return _render_type(item)
    if kind == "server_default" and isinstance(value := getattr(item, "arg", None), (sa.True_, sa.False_)):
        return f"sa.{value}()"
    return False


def _render_type(kind: Any) -> str:
    if isinstance(kind, sa.TypeDecorator):
        return _render_type(kind.impl_instance)
    if isinstance(kind, sa.Enum):
        return f"sa.String({kind.length})"
    if isinstance(kind.dialect_impl(sqlite.dialect()), sa.BigInteger):
        return "sa.BigInteger()"
    if isinstance(kind, sa.Integer):
        return 'sa.BigInteger().with_variant(sa.Integer(), "sqlite")'
    return f"sa.{kind.as_generic()!r}"


if __name__ == "__main__":
    main()
