"""A database's schema, rows and id counters, read without the product's models, in forms that compare."""

import re

import sqlalchemy as sa

from tests.support.site import database_at

_POSTGRESQL_SCHEMA = """
SELECT table_name, concat_ws(' ', column_name, data_type, character_maximum_length, is_nullable, column_default)
    FROM information_schema.columns WHERE table_schema = 'public'
UNION ALL SELECT conrelid::regclass::text, conname || ' ' || pg_get_constraintdef(oid)
    FROM pg_constraint WHERE connamespace = 'public'::regnamespace AND contype != 'n'
UNION ALL SELECT tablename, indexdef FROM pg_indexes WHERE schemaname = 'public'
UNION ALL SELECT sequencename, data_type::text FROM pg_sequences
"""


def schema_of(url):
    """Pairs of a table and one of its columns, constraints or indexes."""
    with database_at(url) as connection:
        if connection.dialect.name == "postgresql":
            return set(map(tuple, connection.exec_driver_sql(_POSTGRESQL_SCHEMA)))
        found = connection.exec_driver_sql("SELECT tbl_name, sql FROM sqlite_master WHERE sql IS NOT NULL")
        return {(table, part) for table, sql in found for part in _parts(sql)}


def _parts(definition):
    """A rebuild quotes a table's name, brackets its defaults, and may reorder its constraints."""
    definition = re.sub(r"DEFAULT \(([^()]*)\)", r"DEFAULT \1", " ".join(definition.replace('"', "").split()))
    if not definition.startswith("CREATE TABLE"):
        return [definition]
    inside, _, options = definition.partition("(")[2].rpartition(")")
    # At the commas that are not within brackets.
    return [part.strip() for part in (*re.split(r",(?![^(]*\))", inside), options) if part.strip()]


def rows_of(url):
    """Each table's rows, as dicts of the columns' reprs."""
    with database_at(url) as connection:
        names = sa.inspect(connection).get_table_names()
        queries = {name: f"SELECT * FROM {name}" for name in names if not re.match("alembic_|document_search", name)}
        queries["document_search"] = "SELECT rowid, terms FROM document_search"
        return {
            name: [{key: repr(row[key]) for key in row} for row in connection.exec_driver_sql(query).mappings()]
            for name, query in queries.items()
        }


def highest_ids(url):
    """The highest that each counter has given out, whether or not that row is still there."""
    with database_at(url) as connection:
        query = {
            "sqlite": "SELECT name, seq FROM sqlite_sequence WHERE seq",
            "postgresql": "SELECT sequencename, last_value FROM pg_sequences"
            " WHERE last_value > 0 AND sequencename != 'birthmark'",
        }[connection.dialect.name]
        return dict(connection.exec_driver_sql(query).all())
