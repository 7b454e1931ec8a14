"""Collects the models' metadata and runs the Alembic migrations."""

import importlib
from collections.abc import Callable

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory

from app import paths
from app.core.store import prerequisites
from app.core.store.base import Base
from app.core.store.transactions import Lane, lock_lane, reader, write_transaction
from app.errors import StorageError

_TIMEOUT = 120


def metadata() -> sa.MetaData:
    for path in sorted(paths.PACKAGE.glob("*/store/[!_]*.py")):
        importlib.import_module(f"app.{path.parent.parent.name}.store.{path.stem}")
    return Base.metadata


def is_modelled(name: str | None, kind: str, _: object) -> bool:
    """Alembic's `include_name` filter. Skips the search index, which differs by database and so has no model."""
    return not (kind == "table" and name and name.startswith("document_search"))


def alembic_config(connection: sa.Connection | None = None) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(paths.MIGRATIONS).replace("%", "%%"))
    return config


def head() -> str:
    """The revision that this release writes."""
    return str(ScriptDirectory.from_config(alembic_config()).get_current_head())


def revision_of(connection: sa.Connection) -> str | None:
    """None for a new database."""
    return MigrationContext.configure(connection).get_current_revision()


def upgrade(before: Callable[[str], None]) -> None:
    """Runs every pending migration, or none. Takes the write lock itself.

    `before` is given the old revision, under that lock, when an existing database is about to change.
    """
    latest = head()
    # SQLite alters a table by dropping it, which with foreign keys on would delete the rows that refer to it.
    with write_transaction(timeout=_TIMEOUT, foreign_keys=False) as session:
        connection = session.connection()
        if (current := revision_of(connection)) == latest:
            return
        check_known(current)
        if connection.dialect.name == "postgresql":
            # The usual 5 s limit is too short for a slow `before`, or for a migration that does its work in Python.
            connection.exec_driver_sql(f"SET LOCAL idle_in_transaction_session_timeout = '{_TIMEOUT}s'")
        # A host that still runs the old release could otherwise deadlock with the migration.
        lock_lane(session, Lane.DELIVERIES)
        if current:
            before(current)
        elif connection.dialect.name == "postgresql":
            prerequisites.check_names_are_free(connection, list(metadata().tables))
            # Made first, or Alembic could find another installation's version in the extension's schema.
            command.ensure_version(alembic_config(connection))
            prerequisites.provide_trigrams(connection)
        command.upgrade(alembic_config(connection), "head")


def check_known(revision: str | None) -> None:
    if revision and revision not in {
        one.revision for one in ScriptDirectory.from_config(alembic_config()).walk_revisions()
    }:
        raise StorageError(
            f"This database (format {revision}) was written by a newer signwatch, so it was left untouched. "
            "Upgrade signwatch."
        )


def older_format() -> str | None:
    """The database's format, if this release has yet to upgrade it."""
    revision = revision_of(reader().connection())
    return None if revision == head() else revision
