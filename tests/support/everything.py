"""All that a database holds, as text, for showing that something is or is not in it."""

import re

import sqlalchemy as sa

from app.core.store.lifecycle import TABLES
from app.events.store.compression import decompress
from tests.support.site import database_at


def every_table(site):
    """Each table's rows, in order, with bodies decompressed."""
    with database_at(site.settings.database_url) as connection:
        names = sa.inspect(connection).get_table_names()
        return {
            name: sorted(" ".join(map(_as_text, row)) for row in connection.execute(sa.text(f"SELECT * FROM {name}")))
            for name in names
        }


def lifecycle_of(table):
    """FTS5 keeps the search index in tables of its own."""
    return TABLES["document_search" if table.startswith("document_search") else table]


def tables_holding(site, *words):
    pattern = re.compile("|".join(map(re.escape, words)), re.IGNORECASE)
    return sorted(name for name, rows in every_table(site).items() if any(map(pattern.search, rows)))


def _as_text(value):
    if isinstance(value, bytes):
        value = (decompress(value) if value.startswith(b"\x28\xb5\x2f\xfd") else value).decode(errors="replace")
    return re.sub(r"\\u([0-9a-fA-F]{4})", lambda found: chr(int(found[1], 16)), str(value))
