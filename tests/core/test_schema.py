import stat
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext

from app.core.store import lifecycle, schema
from app.core.store.transactions import write_transaction
from tests.support.everything import every_table
from tests.support.marks import on
from tests.support.server import ROOT, run_command
from tests.support.site import database_at


def test_models_and_migrations_agree(site):
    with database_at(site.settings.database_url) as connection:
        context = MigrationContext.configure(connection, opts={"include_name": schema.is_modelled})
        assert compare_metadata(context, schema.metadata()) == []


def test_processes_that_start_together_share_one_schema_and_one_key(environment, open_site):
    def add_secret(number):
        return run_command(environment, "webhook", "set-secret", "default", "--secret-stdin", stdin=f"secret {number}")

    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(add_secret, range(4)))
    assert [result.returncode for result in results] == [0] * 4, results
    site = open_site()
    assert [site.post(b"{}", f"secret {number}") for number in range(4)] == [200] * 4


def test_a_database_from_a_newer_release_is_refused_untouched(environment, site):
    site.sql("UPDATE alembic_version SET version_num = '9999'")
    result = run_command(environment, "webhook", "add", "another")
    assert result.returncode == 1
    assert "newer signwatch" in result.stderr
    assert site.sql("SELECT name FROM webhooks") == [("default",)]


def test_commits_wait_for_the_disk(site, database):
    question, answer = ("PRAGMA synchronous", 2) if database == "sqlite" else ("SHOW synchronous_commit", "on")
    with site.app.app_context(), write_transaction() as session:
        assert session.connection().exec_driver_sql(question).scalar() == answer


@on("sqlite")
def test_no_other_user_of_the_machine_can_read_the_data(site, environment):
    site.post(b"{}")
    folder = Path(environment["SIGNWATCH_DATA_DIR"])
    assert {stat.S_IMODE(path.stat().st_mode) & 0o077 for path in (folder, *folder.iterdir())} == {0}


def test_the_dictionary_that_stored_bodies_need_is_unchanged():
    assert zlib.crc32((ROOT / "app/events/store/body_dictionary.txt").read_bytes()) == 4009678140


def test_every_table_declares_what_erasure_retention_and_copy_to_do_with_it(site):
    # FTS5 keeps its index in tables of its own.
    tables = {name for name in every_table(site) if not name.startswith(("alembic_", "document_search_"))}
    assert tables == lifecycle.TABLES.keys(), "see app/core/store/lifecycle.py"
