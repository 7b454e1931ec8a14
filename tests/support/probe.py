"""Migrations that exist only in a test, after whatever the last real one is."""

import shutil
import textwrap

from alembic.script import ScriptDirectory

from app import paths
from app.core.store import schema

# Restating a column changes nothing, but SQLite rebuilds the table for it all the same.
REBUILD_EVERY_TABLE = """
inspector = sa.inspect(op.get_bind())
for table in inspector.get_table_names():
    if table != "alembic_version" and not table.startswith("document_search"):
        column = inspector.get_columns(table)[-1]
        with op.batch_alter_table(table) as batch:
            batch.alter_column(column["name"], nullable=column["nullable"])
"""


def use_copy_of_migrations(monkeypatch, folder):
    shutil.copytree(paths.MIGRATIONS, folder, ignore=shutil.ignore_patterns("__pycache__"))
    monkeypatch.setattr(paths, "MIGRATIONS", folder)


def append_migration(monkeypatch, tmp_path, code):
    """Returns its revision. Only this process sees it."""
    head = ScriptDirectory.from_config(schema.alembic_config()).get_current_head()
    revision = str(int(head) + 1)
    use_copy_of_migrations(monkeypatch, tmp_path / f"migrations-{revision}")
    (paths.MIGRATIONS / "versions" / f"{revision}_probe.py").write_text(
        f"import sqlalchemy as sa\nfrom alembic import op\nrevision, down_revision = {revision!r}, {head!r}\n"
        f"def upgrade():\n{textwrap.indent(textwrap.dedent(code), '    ')}\n"
    )
    return revision
