"""Copies of the database's files start paused, and the original never does."""

import shutil

import pytest

from app.core import restore_pause
from app.errors import InputError
from tests.support import programs
from tests.support.bodies import event
from tests.support.marks import on
from tests.support.pgbouncer import pgbouncer
from tests.support.postgresql import Cluster

pytestmark = on("sqlite")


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
            settings |= {"SIGNWATCH_DATABASE_URL": url, "SIGNWATCH_SECRET_KEY": "k" * 32}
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
        assert starts_paused(url)
        open_site(SIGNWATCH_DATABASE_URL=url, SIGNWATCH_SECRET_KEY="k" * 32).call(restore_pause.resume)
        assert not starts_paused(url)


def test_a_crash_and_a_new_pooler_do_not_pause_the_original(original, starts_paused):
    url = original.url("postgres")
    assert not starts_paused(url)
    with original.stopped("immediate"):
        pass
    with pgbouncer(url) as pooled:
        assert not starts_paused(pooled)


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
    assert starts_paused(SIGNWATCH_DATA_DIR=drill)
    assert not starts_paused(SIGNWATCH_DATA_DIR=data.rename(tmp_path / "moved"))
    spare.rename(data)
    assert not starts_paused()


def test_the_setting_pauses_any_copy_until_it_is_removed_and_the_copy_resumed(open_site, starts_paused):
    with pytest.raises(InputError, match="Remove it and restart"):
        open_site(SIGNWATCH_START_PAUSED="true").call(restore_pause.resume)
    assert starts_paused()
    open_site().call(restore_pause.resume)
    assert not starts_paused()
