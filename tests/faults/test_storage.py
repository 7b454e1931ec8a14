"""The database is full, locked or away."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx
import psutil
import pytest

from app.core.store.base import Base
from app.core.store.transactions import WRITE_TIMEOUT
from app.receiving import liveness
from app.receiving.intake import BOLDSIGN_TIMEOUT
from tests.support.bodies import event
from tests.support.marks import on
from tests.support.scale import LONG, scaled
from tests.support.site import database_at
from tests.support.waiting import PATIENCE

OUTAGE = scaled(0, 30)


def recovers(drill):
    drill.settle()
    drill.said("Answered 503")
    assert set(drill.traffic.statuses) == {200, 503}
    if LONG:
        # It takes a fault of ten seconds or so to be worth an incident.
        drill.until(lambda: ("storage_failing", "resolved") in drill.incidents())
        assert [kind for kind, _ in drill.incidents()].count("storage_failing") == 1


def limit_files_to(size, server):
    for process in (psutil.Process(server.process.pid), *server.workers):
        process.rlimit(psutil.RLIMIT_FSIZE, (size, psutil.RLIM_INFINITY))


@on("sqlite")
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can limit a process that is running")
def test_while_no_file_can_grow_deliveries_get_503_and_none_is_lost(drill, serve, tmp_path):
    server = drill.start(serve())
    limit_files_to((tmp_path / "data/signwatch.db-wal").stat().st_size, server)
    drill.answered(503, times=40, lasting=OUTAGE)
    limit_files_to(psutil.RLIM_INFINITY, server)
    recovers(drill)


@pytest.fixture
def small_disk(tmp_path):
    folder = tmp_path / "data"
    folder.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=64m", "tmpfs", folder]
    if not LONG or subprocess.run(mount, capture_output=True, check=False).returncode:
        pytest.skip("needs `make faults` and the right to mount")
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


@on("sqlite")
def test_a_disk_that_really_fills_gets_503_and_recovers_once_it_is_freed(small_disk, drill, serve):
    server, ballast = drill.start(serve()), small_disk / "ballast"
    with pytest.raises(OSError, match="No space"):
        ballast.write_bytes(bytes(64 << 20))
    drill.answered(503, times=40, lasting=OUTAGE)
    ballast.unlink()
    recovers(drill)
    assert "disk is full" in server.log


@contextmanager
def locked(site):
    """On PostgreSQL reads wait too, as they do behind VACUUM FULL."""
    with database_at(site.settings.database_url) as connection:
        if connection.dialect.name == "sqlite":
            connection.exec_driver_sql("BEGIN EXCLUSIVE")
        else:
            # With the writers' own locks first, since taking the tables in another order than theirs can deadlock.
            connection.exec_driver_sql("SELECT pg_advisory_xact_lock(7419, lane) FROM generate_series(1, 2) lane")
            connection.exec_driver_sql(f"LOCK TABLE {', '.join(Base.metadata.tables)}")
        yield


def test_a_delivery_stops_waiting_for_the_database_before_boldsign_stops_waiting_for_it():
    assert WRITE_TIMEOUT <= BOLDSIGN_TIMEOUT - 2


def test_a_locked_database_gets_503_while_it_is_locked_and_loses_nothing(drill, serve):
    drill.start(serve())
    with locked(drill.site):
        drill.answered(503, lasting=OUTAGE)
    recovers(drill)


@on("postgresql", "pgbouncer")
def test_a_page_gives_up_on_a_locked_table_instead_of_waiting(site):
    bearer = site.bearer()
    with ThreadPoolExecutor(1) as pool, locked(site):
        assert pool.submit(site.client.get, "/api/v1/events", headers=bearer).result(PATIENCE).status_code == 503


@on("postgresql", "pgbouncer")
def test_postgresql_can_be_stopped_and_started(drill, serve, cluster):
    drill.start(serve())
    with cluster.stopped():
        drill.answered(503, times=40, lasting=OUTAGE)
    recovers(drill)


@on("postgresql")
def test_a_frozen_postgresql_is_reported_and_fails_healthz(drill, serve, cluster, listen):
    channel = listen()
    server = drill.start(serve(SIGNWATCH_NOTIFY_URLS=channel.channel))
    with cluster.frozen():
        drill.answered(503)
        drill.until(lambda: "Critical" in channel.levels)
        assert httpx.get(f"{server.url}/healthz", timeout=PATIENCE, trust_env=False).status_code == 503
    drill.settle()
    drill.until(lambda: channel.levels[-1] == "Resolved")


@on("postgresql")
def test_rights_that_are_revoked_are_reported(open_site, listen, environment, monkeypatch):
    monkeypatch.setattr(liveness, "_PROBE_EVERY", 0)
    owner, channel = open_site(), listen()
    role = owner.settings.database_url.rpartition("/")[2]
    owner.sql(f"CREATE ROLE {role} LOGIN PASSWORD 'limited'")
    for what in ("TABLES", "SEQUENCES"):
        owner.sql(f"GRANT ALL ON ALL {what} IN SCHEMA public TO {role}")
    url = f"postgresql://{role}:limited@{environment['SIGNWATCH_DATABASE_URL'].partition('@')[2]}"
    site = open_site(SIGNWATCH_DATABASE_URL=url, SIGNWATCH_NOTIFY_URLS=channel.channel)
    site.deliver(event())
    owner.sql(f"REVOKE INSERT ON deliveries FROM {role}")
    assert site.post(event()) == 503
    site.tick("webhooks", "storage alarm", "storage alarm")
    assert (channel.levels, site.client.get("/healthz").status_code) == (["Critical"], 503)
