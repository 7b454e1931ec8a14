"""Copies of the database's files start paused, and the original never does."""

import shutil
from unittest import mock

import pytest

from app.core import restore_pause
from app.errors import InputError
from tests.support import programs
from tests.support.bodies import event
from tests.support.marks import on
from tests.support.pgbouncer import pgbouncer
from tests.support.postgresql import Cluster
from tests.support.server import run_command
from tests.support.waiting import eventually

pytestmark = on("sqlite")

JOB = "place of the database"


def at(url):
    return {"SIGNWATCH_DATABASE_URL": url, "SIGNWATCH_SECRET_KEY": "k" * 32}


@pytest.fixture
def original():
    if not programs.postgresql():
        pytest.skip("PostgreSQL is not installed")
    with Cluster() as running:
        yield running


@pytest.fixture
def starts_paused(open_site):
    def start(url=None, **settings):
        if url:
            settings |= at(url)
        site = open_site(**settings)
        site.deliver(event())
        is_paused = site.call(restore_pause.is_paused)
        site.close()
        return is_paused

    return start


def test_a_base_backup_is_paused_until_it_is_resumed(original, starts_paused, open_site):
    assert not starts_paused(original.url("postgres"))
    with Cluster(copy_of=original) as drill:
        url = drill.url("postgres")
        assert "restored copy" in run_command(at(url), "doctor").stdout
        assert starts_paused(url)
        open_site(**at(url)).call(restore_pause.resume)
        assert not starts_paused(url)


def test_a_crash_and_a_new_pooler_do_not_pause_the_original(original, starts_paused):
    url = original.url("postgres")
    assert not starts_paused(url)
    with original.stopped("immediate"):
        pass
    with pgbouncer(url) as pooled:
        assert not starts_paused(pooled)


def test_a_running_server_notes_a_crash_once_so_that_a_host_at_a_new_address_carries_on(
    original, open_site, starts_paused
):
    url = original.url("postgres")
    running = open_site(**at(url))
    with original.stopped("immediate"):
        pass
    with mock.patch.object(restore_pause, "write_transaction", wraps=restore_pause.write_transaction) as writes:
        running.tick(JOB, JOB)
    assert writes.call_count == 1
    # As if the next host knew the server by another name and interface.
    running.sql("DELETE FROM counters WHERE name LIKE 'copies.seen.place.%'")
    assert not starts_paused(url)


def test_a_base_backup_taken_after_a_failover_is_paused(original, open_site, starts_paused):
    url = original.url("postgres")
    with Cluster(copy_of=original, is_standby=True) as replica:
        running = open_site(**at(url.replace("@", f"@127.0.0.1:{replica.port},")))
        eventually(lambda: run_command(at(replica.url("postgres")), "webhook", "list").stdout)
        original.stop()
        replica.promote()
        running.tick(JOB)
        assert not running.call(restore_pause.is_paused)
        with Cluster(copy_of=replica) as drill:
            assert starts_paused(drill.url("postgres"))


def test_of_several_hosts_the_primary_is_used_and_a_promoted_replica_carries_on(original, starts_paused):
    url = original.url("postgres")
    assert not starts_paused(url)
    with Cluster(copy_of=original, is_standby=True) as replica:
        both = url.replace("@", f"@127.0.0.1:{replica.port},")
        assert not starts_paused(both)
        original.stop()
        replica.promote()
        assert not starts_paused(replica.url("postgres"))
        assert not starts_paused(both)


def test_a_copied_data_folder_is_paused_but_not_one_that_is_moved_or_put_back(starts_paused, tmp_path):
    data = tmp_path / "data"
    assert not starts_paused()
    drill, spare = (shutil.copytree(data, tmp_path / name) for name in ("drill", "spare"))
    assert "restored copy" in run_command({"SIGNWATCH_DATA_DIR": str(drill)}, "doctor").stdout
    assert starts_paused(SIGNWATCH_DATA_DIR=drill)
    assert not starts_paused(SIGNWATCH_DATA_DIR=data.rename(tmp_path / "moved"))
    spare.rename(data)
    assert not starts_paused()


@pytest.mark.parametrize("is_linked", [True, False])
def test_a_folder_that_is_moved_to_another_disk_carries_on(starts_paused, tmp_path, is_linked):
    data = tmp_path / "data"
    assert not starts_paused()
    moved = shutil.copytree(data, tmp_path / "disk")
    shutil.rmtree(data)
    if is_linked:
        data.symlink_to(moved)
    assert not starts_paused(SIGNWATCH_DATA_DIR=data if is_linked else moved)


def test_a_copy_at_a_former_path_is_paused(starts_paused, tmp_path):
    assert not starts_paused()
    moved = (tmp_path / "data").rename(tmp_path / "moved")
    assert not starts_paused(SIGNWATCH_DATA_DIR=moved)
    shutil.copytree(moved, tmp_path / "data")
    assert starts_paused()


def test_a_renamed_folder_carries_on_though_a_new_installation_has_its_old_path(starts_paused, tmp_path):
    assert not starts_paused()
    moved = (tmp_path / "data").rename(tmp_path / "moved")
    assert not starts_paused()
    assert not starts_paused(SIGNWATCH_DATA_DIR=moved)


def test_the_setting_pauses_any_copy_until_it_is_removed_and_the_copy_resumed(open_site, starts_paused):
    with pytest.raises(InputError, match="Remove it and restart"):
        open_site(SIGNWATCH_START_PAUSED="true").call(restore_pause.resume)
    assert starts_paused()
    open_site().call(restore_pause.resume)
    assert not starts_paused()
