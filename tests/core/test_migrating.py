"""What any migration can rely on. `tests/upgrade` runs the real ones on released data."""

import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa

from app import paths
from app.core.store import schema
from app.core.store.transactions import Lane, write_transaction
from app.errors import StorageError
from tests.support.bodies import event
from tests.support.contents import highest_ids, rows_of, schema_of
from tests.support.marks import on
from tests.support.probe import REBUILD_EVERY_TABLE, append_migration
from tests.support.server import run_command
from tests.support.site import database_at

NULLABLE_PATH = """
with op.batch_alter_table("rejections") as batch:
    batch.alter_column("path", nullable=True)
"""


@pytest.fixture
def site(site):
    site.deliver(event())
    assert [site.post(event(), "wrong") for _ in range(5)] == [401] * 5
    return site


@pytest.fixture
def migrate(site, monkeypatch, tmp_path):
    def run(code, before=lambda revision: None):
        append_migration(monkeypatch, tmp_path, code)
        site.call(schema.upgrade, before)

    return run


def state_of(site):
    url = site.settings.database_url
    return schema_of(url), rows_of(url), highest_ids(url), site.sql("SELECT * FROM alembic_version")


def delete_rejections(site, condition):
    with site.app.app_context(), write_transaction() as session:
        session.execute(sa.text(f"DELETE FROM rejections WHERE {condition}"))


def test_altering_a_parent_keeps_its_children_and_changes_nothing_else(site, migrate):
    old_schema, *old_contents, _ = state_of(site)
    migrate(NULLABLE_PATH)
    new_schema, *new_contents, _ = state_of(site)
    assert new_contents == old_contents
    assert [(table, line.split()[0]) for table, line in old_schema ^ new_schema] == [("rejections", "path")] * 2
    delete_rejections(site, "id = 1")
    assert site.sql("SELECT count(*) FROM held_bodies") == [(4,)]


@on("sqlite")
@pytest.mark.parametrize("deleted", ["id > 3", "id > 0"])
def test_the_ids_of_deleted_rows_are_not_given_out_again(site, migrate, deleted):
    delete_rejections(site, deleted)
    migrate(REBUILD_EVERY_TABLE * 2)
    site.post(event(), "wrong")
    assert site.sql("SELECT max(id) FROM rejections") == [(6,)]


@on("sqlite")
def test_a_key_stays_the_rows_own_id_whatever_integer_type_it_is_given(site, migrate):
    migrate('with op.batch_alter_table("api_calls") as batch: batch.alter_column("id", type_=sa.BigInteger())')
    assert site.sql("INSERT INTO api_calls (at) VALUES (0) RETURNING id") == [(1,)]


@on("sqlite")
@pytest.mark.filterwarnings("ignore:Skipped unsupported reflection")
def test_triggers_and_indexes_that_reflection_cannot_read_are_kept(site, migrate):
    site.sql("CREATE INDEX of_expression ON rejections (lower(path))")
    site.sql("CREATE INDEX of_two_lines ON rejections (id DESC) WHERE attempts > 1\nAND path != ' \\:colon'")
    site.sql("CREATE TRIGGER counting AFTER DELETE ON rejections BEGIN INSERT INTO api_calls (at) VALUES (0); END")
    query = "SELECT name, sql FROM sqlite_master WHERE type != 'table' AND sql IS NOT NULL ORDER BY name"
    before = site.sql(query)
    migrate(NULLABLE_PATH)
    assert site.sql(query) == before


@on("sqlite")
def test_a_rebuild_can_drop_an_index_and_rename_an_indexed_column(site, migrate):
    migrate("""
        with op.batch_alter_table("outbox") as batch:
            batch.drop_index("ix_outbox_given_up")
            batch.alter_column("queue", new_column_name="line")
    """)
    indexes = dict(site.sql("SELECT name, sql FROM sqlite_master WHERE type = 'index'"))
    assert "ix_outbox_given_up" not in indexes
    assert indexes["ix_outbox_waiting"].endswith("(carrier, line, id) WHERE finished_at IS NULL")


@pytest.mark.parametrize(
    ("database", "mistake", "error", "message"),
    [
        ("sqlite", "1 / 0", ZeroDivisionError, "zero"),
        ("postgresql", "1 / 0", ZeroDivisionError, "zero"),
        ("sqlite", "op.execute('DELETE FROM rejections')", StorageError, "5 in held_bodies"),
        (
            "sqlite",
            "with op.batch_alter_table('document_search') as batch: batch.alter_column('terms', type_=sa.Text())",
            StorageError,
            "search index",
        ),
        (
            "sqlite",
            "with op.batch_alter_table('rejections') as batch: batch.alter_column('recovered_at', nullable=False)",
            sa.exc.IntegrityError,
            "NOT NULL",
        ),
    ],
    ids=["crash", "crash on postgresql", "orphans", "search index", "rows that do not fit"],
)
def test_a_failed_upgrade_changes_nothing(site, migrate, monkeypatch, tmp_path, mistake, error, message):
    before = state_of(site)
    append_migration(monkeypatch, tmp_path, NULLABLE_PATH)
    with pytest.raises(error, match=message):
        migrate(REBUILD_EVERY_TABLE + mistake)
    assert state_of(site) == before
    delete_rejections(site, "id = 1")
    assert site.sql("SELECT count(*) FROM held_bodies") == [(4,)]


@on("sqlite")
def test_orphans_that_were_there_already_do_not_stop_an_upgrade(site, migrate):
    # Like the sqlite3 shell, this connection has foreign keys off.
    site.sql("DELETE FROM rejections WHERE id = 1")
    migrate(NULLABLE_PATH)
    assert site.sql("SELECT version_num FROM alembic_version") == [(schema.head(),)]
    assert site.sql("SELECT count(*) FROM held_bodies") == [(5,)]


def test_before_runs_under_the_lock_on_the_unchanged_database(site, migrate):
    old, unchanged, seen = schema.head(), state_of(site), []

    def write(lane):
        with site.app.app_context(), write_transaction(lane, timeout=0.01):
            pass

    def before(revision):
        seen.append((revision, state_of(site)))
        for lane in Lane:
            with pytest.raises(StorageError, match=r"busy|lock timeout"):
                write(lane)

    migrate(NULLABLE_PATH, before)
    assert seen == [(old, unchanged)]
    with database_at(site.settings.database_url) as connection:
        assert schema.revision_of(connection) == schema.head() != old


def test_an_upgrade_stops_if_before_fails(site, migrate):
    unchanged = state_of(site)
    with pytest.raises(ZeroDivisionError):
        migrate(NULLABLE_PATH, lambda revision: 1 / 0)
    assert state_of(site) == unchanged


@on("sqlite")
def test_before_is_not_called_for_a_current_a_newer_or_a_new_database(site):
    calls = []
    site.call(schema.upgrade, calls.append)
    site.sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(StorageError, match="newer signwatch"):
        site.call(schema.upgrade, calls.append)
    site.close()
    site.settings.sqlite_file.write_bytes(b"")
    site.call(schema.upgrade, calls.append)
    assert (calls, site.sql("SELECT version_num FROM alembic_version")) == ([], [(schema.head(),)])


def test_of_processes_that_start_together_one_migrates(site, environment, monkeypatch, tmp_path):
    append_migration(monkeypatch, tmp_path, REBUILD_EVERY_TABLE + "op.execute('INSERT INTO api_calls (at) VALUES (0)')")
    code = "import sys; from app import factory, paths; paths.MIGRATIONS = sys.argv[1]; factory.create_app()"

    def start(_):
        return run_command(environment, "-c", code, paths.MIGRATIONS, program=sys.executable)

    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(start, range(3)))
    assert [result.returncode for result in results] == [0] * 3, results
    assert [site.sql(f"SELECT count(*) FROM {table}") for table in ("api_calls", "held_bodies")] == [[(1,)], [(5,)]]
