"""What signwatch needs of its database, checked before it is relied on."""

import sqlite3

import sqlalchemy as sa

from app.core.store.failures import reason_of
from app.errors import StorageError

# For RETURNING, and for MATERIALIZED.
OLDEST_SQLITE = (3, 35)
OLDEST_POSTGRESQL = 12

_RIGHTS_LACKING = sa.text("""
    SELECT DISTINCT relname FROM pg_class, unnest(ARRAY['SELECT', 'INSERT', 'UPDATE', 'DELETE']) AS needed
    WHERE relname = ANY(:tables) AND pg_table_is_visible(oid) AND NOT has_table_privilege(oid, needed) ORDER BY 1
""")


def check_sqlite() -> None:
    if sqlite3.sqlite_version_info < OLDEST_SQLITE:
        raise StorageError(
            f"This Python has SQLite {sqlite3.sqlite_version}, and signwatch needs "
            f"{'.'.join(map(str, OLDEST_SQLITE))} or later. Use a Python with a newer one, or PostgreSQL."
        )


def check_postgresql(connection: sa.Connection) -> None:
    if (version := int((connection.dialect.server_version_info or (0,))[0])) < OLDEST_POSTGRESQL:
        raise StorageError(f"This is PostgreSQL {version}. Upgrade it: signwatch needs {OLDEST_POSTGRESQL} or later.")
    encoding, schema = connection.execute(sa.text("SELECT getdatabaseencoding(), current_schema()")).one()
    if encoding != "UTF8":
        raise StorageError(
            f"The database's encoding is {encoding}, which cannot hold every name. Use one made with: "
            "CREATE DATABASE <database> OWNER <user> ENCODING 'UTF8' TEMPLATE template0"
        )
    if not schema:
        raise StorageError(
            "The database's user may use no schema in its search_path. Check that setting, or have the owner run: "
            "GRANT USAGE, CREATE ON SCHEMA <schema> TO <user>"
        )


def tables_lacking_rights(connection: sa.Connection, tables: list[str]) -> list[str]:
    return list(connection.scalars(_RIGHTS_LACKING, {"tables": tables}))


def check_names_are_free(connection: sa.Connection, tables: list[str]) -> None:
    inspector = sa.inspect(connection)
    if taken := sorted({*inspector.get_table_names(inspector.default_schema_name)} & {*tables}):
        raise StorageError(
            f"The database already has a table named {taken[0]}, so it was left alone. "
            "Give signwatch a database or schema of its own."
        )


def provide_trigrams(connection: sa.Connection) -> None:
    """Installs pg_trgm if need be, and puts its schema on the search path until the transaction ends."""
    try:
        connection.exec_driver_sql("CREATE EXTENSION IF NOT EXISTS pg_trgm")
    except sa.exc.DBAPIError as error:
        raise StorageError(
            f"Search needs the extension pg_trgm, which could not be created: {reason_of(error.orig)}. Have an "
            "administrator run CREATE EXTENSION pg_trgm in this database. The server may first need PostgreSQL's "
            "contrib package or, on Azure, pg_trgm in azure.extensions."
        ) from error
    schema, may_use = connection.exec_driver_sql(
        "SELECT extnamespace::regnamespace::text, has_schema_privilege(extnamespace, 'USAGE')"
        " FROM pg_extension WHERE extname = 'pg_trgm'"
    ).one()
    if not may_use:
        raise StorageError(
            f"The extension pg_trgm is in the schema {schema}, which the database's user may not use. "
            f"Have its owner run: GRANT USAGE ON SCHEMA {schema} TO <user>"
        )
    path = sa.func.concat(sa.func.current_setting("search_path"), sa.cast(f", {schema}", sa.Text))
    connection.execute(sa.select(sa.func.set_config("search_path", path, True)))
