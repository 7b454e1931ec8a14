import enum
import shutil
import subprocess
import sys

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from click.testing import CliRunner

from app import paths
from app.core.store import schema
from app.core.store.base import BigInteger, Instant, partial_index
from migrations import draft
from tests.support.bodies import event
from tests.support.contents import schema_of
from tests.support.probe import use_copy_of_migrations
from tests.support.server import BIN, ROOT, clean_environment
from tests.support.site import database_at

NEW_MODEL = """
from datetime import datetime
from sqlalchemy.orm import Mapped, mapped_column
from app.core.rules.roles import Role
from app.core.store.base import AUTOINCREMENT, Base

class Gadget(Base):
    __tablename__ = "gadgets"
    __table_args__ = AUTOINCREMENT
    id: Mapped[int] = mapped_column(primary_key=True)
    role: Mapped[Role]
    made_at: Mapped[datetime]
"""


@pytest.fixture
def models(monkeypatch, tmp_path):
    """A copy of the models to change, whose drafts go to a copy of the migrations."""
    copy = sa.MetaData(naming_convention=schema.metadata().naming_convention)
    for table in schema.metadata().sorted_tables:
        table.to_metadata(copy)
    use_copy_of_migrations(monkeypatch, tmp_path / "migrations")
    monkeypatch.setattr(schema, "metadata", lambda: copy)
    return copy


def run_draft(name="Add gadgets"):
    return CliRunner().invoke(draft.main, [name], catch_exceptions=False)


def versions():
    return sorted((paths.MIGRATIONS / "versions").glob("*.py"))


@pytest.mark.skipif(not shutil.which("make"), reason="make is not installed")
def test_make_migration_writes_the_next_file_once_and_touches_no_installation(tmp_path):
    checkout = tmp_path / "checkout"
    for folder in ("app", "migrations"):
        shutil.copytree(ROOT / folder, checkout / folder)
    for file in ("Makefile", "pyproject.toml"):
        shutil.copy(ROOT / file, checkout)
    (checkout / "app/documents/store/gadgets.py").write_text(NEW_MODEL)

    def run(*command):
        settings = clean_environment({"SIGNWATCH_DATA_DIR": tmp_path / "data"})
        done = subprocess.run(command, cwd=checkout, env=settings, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    make = ("make", "--assume-old=.venv/.dev", f"BIN={BIN}", "migration", "NAME=Add the user's gadgets")
    assert "Wrote" in run(*make)
    assert "no difference" in run(*make)
    [path] = (checkout / "migrations/versions").glob("*gadgets.py")
    assert path.name == f"{int(schema.head()) + 1}_add_the_user_s_gadgets.py"
    assert [word for word in ("app.", "from app", "document_search", "###") if word in path.read_text()] == []
    run(sys.executable, "-m", "ruff", "check", path)
    run(sys.executable, "-m", "ruff", "format", "--check", path)
    assert not (tmp_path / "data").exists()


def test_a_draft_brings_either_database_to_the_models(site, open_site, models, database):
    site.post(event(), "wrong")
    sa.Table(
        "gadgets",
        models,
        sa.Column("id", BigInteger, primary_key=True),
        sa.Column("user_id", BigInteger, sa.ForeignKey("users.id", ondelete="CASCADE"), index=True),
        sa.Column("colour", sa.Enum(enum.Enum("Colour", "RED"), native_enum=False, length=40), unique=True),
        sa.Column("made_at", Instant),
        sa.Column("details", sa.JSON),
        sa.Column("picture", sa.LargeBinary),
        partial_index("ix_gadgets_unmade", "id", where="made_at IS NULL"),
        sqlite_autoincrement=True,
    )
    rejections = models.tables["rejections"]
    for name in ("attempts", "first_at", "cause", "headers", "fingerprint", "path"):
        rejections.c[name].nullable = True
    rejections.append_column(sa.Column("is_odd", sa.Boolean, nullable=False, server_default=sa.false()))
    [persistent] = [index for index in rejections.indexes if index.name == "ix_rejections_persistent"]
    rejections.indexes.remove(persistent)
    rejections.append_constraint(partial_index(persistent.name, *persistent.columns.keys(), where="is_odd"))

    assert "Warning" not in run_draft().output
    assert "no difference" in run_draft().output
    site = open_site()

    with database_at(site.settings.database_url) as connection:
        context = MigrationContext.configure(connection, opts={"include_name": schema.is_modelled})
        assert compare_metadata(context, models) == []
    lines = "\n".join(f"{table}: {line}" for table, line in schema_of(site.settings.database_url))
    expected = {
        "sqlite": ["gadgets: id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT", "gadgets: made_at BIGINT"],
        "postgresql": ["gadgets: id bigint", "gadgets: made_at bigint"],
    }[database]
    assert [one for one in (*expected, "WHERE is_odd", "made_at IS NULL") if one not in lines] == []
    assert site.sql("SELECT is_odd FROM rejections JOIN held_bodies ON id = rejection_id") == [(False,)]


def test_it_warns_of_what_existing_rows_would_not_survive(models):
    models.tables["users"].append_column(sa.Column("age", BigInteger, nullable=False))
    models.remove(models.tables["downtimes"])
    output = run_draft().output
    assert "users.age needs a value" in output
    assert "drops downtimes" in output


@pytest.mark.parametrize(("name", "said"), [("Add nothing", "no difference"), ("", "NAME="), ('Add """', "NAME=")])
def test_nothing_is_written_without_a_difference_or_a_usable_name(models, name, said):
    before = versions()
    assert said in run_draft(name).output
    assert versions() == before
