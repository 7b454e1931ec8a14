"""Tests of locks, outages and backups elsewhere also run `on("pgbouncer")`."""

from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa

from app.core.store.transactions import write_transaction
from app.simulator.bulk import event_bodies
from benchmarks.load import as_request, send_all
from tests.support.bodies import event
from tests.support.marks import on
from tests.support.pgbouncer import pgbouncer
from tests.support.receiver import Receiver
from tests.support.server import GUNICORN, run_command
from tests.support.waiting import eventually


@on("pgbouncer")
def test_gunicorn_migrates_answers_every_delivery_and_runs_its_jobs(serve):
    server = serve(GUNICORN)
    with Receiver() as receiver:
        server.command("destination", "add", "app", receiver.start().url)
        # It fails on anything but a 200.
        send_all(server.port, [as_request(body) for body in event_bodies(300)], connections=4)
        assert server.post(body := event(messageTitle="Zeppelin charter")) == 200
        eventually(lambda: server.items("destinations")[0]["backlog"] == 0 and len(receiver.accepted) > 250)
        assert server.post(body) == 200
    assert len(server.items("events")) == 301
    for query in ("zeppelin", "zepelin"):
        eventually(lambda query=query: [one["id"] for one in server.items("documents", q=query)] == ["lease"])
    server.command("rebuild")
    server.command("erase", "signer1@example.com", "--yes")
    assert "took a trial write" in run_command(server.settings, "doctor").stdout
    assert [line for line in server.log.splitlines() if '"level": "error"' in line] == []


@on("postgresql")
def test_nothing_is_left_in_a_session_for_the_poolers_next_client(open_site, environment):
    with pgbouncer(environment["SIGNWATCH_DATABASE_URL"], default_pool_size=3) as url:
        site = open_site(SIGNWATCH_DATABASE_URL=url)
        for number in range(10):
            site.deliver(event(documentId=f"d{number}"))
        assert len(site.items("documents")) == 10
        left = (
            "SELECT name FROM pg_settings WHERE source = 'session' AND name NOT IN"
            " ('client_encoding', 'application_name') UNION SELECT name FROM pg_prepared_statements"
            " UNION SELECT mode FROM pg_locks WHERE pid = pg_backend_pid() AND locktype = 'advisory'"
        )
        assert [site.sql(left) for _ in range(3)] == [[], [], []]


@on("pgbouncer")
def test_the_empty_search_path_that_pg_dump_leaves_in_sessions_does_no_harm(site, open_site):
    site.deliver(event())
    for _ in range(6):
        site.sql("SET search_path = ''")
    assert site.sql("SELECT current_schema()") == [(None,)]
    for each in (site, open_site()):
        each.deliver(event())
    assert len(site.items("events")) == 3


@on("postgresql")
def test_without_a_pooler_the_writer_still_prepares_its_statements(site):
    for _ in range(10):
        with site.app.app_context(), write_transaction() as session:
            prepared = session.scalar(sa.text("SELECT count(*) FROM pg_prepared_statements"))
    assert prepared > 0


@on("pgbouncer")
def test_hosts_that_start_together_migrate_once(environment):
    with ThreadPoolExecutor() as pool:
        results = list(pool.map(lambda name: run_command(environment, "webhook", "add", name), "abc"))
    assert [one.returncode for one in results] == [0, 0, 0]
    assert sum("Created a new installation" in one.stderr for one in results) == 1


@on("sqlite")
def test_copy_to_goes_through_it(site, environment, cluster, open_site):
    site.deliver(event())
    with pgbouncer(cluster.create_database()) as url:
        assert "tables agree" in run_command(environment, "copy-to", url).stderr
        assert open_site(SIGNWATCH_DATABASE_URL=url, SIGNWATCH_SECRET_KEY="k" * 32).timeline() == ["Sent"]


@on("postgresql")
@pytest.mark.parametrize(
    ("mode", "options", "remedy"),
    [("statement", "", "pool_mode to transaction"), ("transaction", "?options=-cjit%3Doff", "ALTER ROLE")],
)
def test_what_the_pooler_refuses_is_one_line_with_the_remedy(environment, mode, options, remedy):
    with pgbouncer(environment["SIGNWATCH_DATABASE_URL"], pool_mode=mode) as url:
        done = run_command(environment | {"SIGNWATCH_DATABASE_URL": url + options}, "webhook", "add", "a")
    [line] = done.stderr.splitlines()
    assert remedy in line
