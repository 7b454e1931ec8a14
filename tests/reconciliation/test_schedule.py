import threading
import time

import pytest

from app.simulator import transport
from app.simulator.account import Account
from app.simulator.api.server import DocumentsApi
from tests.support.marks import on
from tests.support.server import BIN, GUNICORN, Server, run_command
from tests.support.waiting import eventually


@pytest.fixture
def api():
    """On the real clock, as the server's processes are. Requests wait while `api.open` is clear."""
    account = Account(now=int(time.time()))
    account.add_old_documents(8)
    api = DocumentsApi(account)
    api.open, api.arrived = threading.Event(), []
    api.open.set()

    def gated(environ, start_response):
        api.arrived.append(environ["REMOTE_PORT"])
        api.open.wait()
        return api(environ, start_response)

    with transport.serve(gated) as url:
        api.settings = {
            "BOLDSIGN_API_KEY": api.key,
            "BOLDSIGN_API_URL": url,
            "BOLDSIGN_ENVIRONMENT": "live",
            "BOLDSIGN_SCOPE": "account",
        }
        yield api
        api.open.set()


@on("sqlite")
def test_the_command_prints_a_summary_and_fails_when_the_sweep_cannot_finish(environment, api):
    done = run_command(environment | api.settings, "reconcile", "--full")
    assert done.returncode == 0
    assert "8 new documents, 0 healed, 0 missed events" in done.stdout
    api.subscription_lapsed = True
    failed = run_command(environment | api.settings, "reconcile")
    assert failed.returncode == 1
    [line] = failed.stderr.splitlines()
    assert "subscription has lapsed" in line
    assert "There is no API key" in run_command(environment, "reconcile").stderr


@on("sqlite")
@pytest.mark.parametrize("options", [(), ("--preload",)], ids=["plain", "preload"])
def test_jobs_run_under_gunicorn_though_no_request_is_ever_made(environment, api, options):
    server = Server(environment | api.settings, (*GUNICORN, *options))
    server.launch()
    try:
        eventually(lambda: "properties" in [call.endpoint for call in api.calls])
    finally:
        server.__exit__()


def test_of_four_workers_one_runs_a_due_job_and_another_takes_over_when_it_is_killed(serve, open_site, api):
    api.open.clear()
    site = open_site(**api.settings)
    server = serve((BIN / "signwatch", "serve", "--workers", "4"), **api.settings)
    eventually(lambda: api.arrived and len(server.workers) == 4)
    # One more worker, whose turn is known to have come.
    site.tick("reconciliation")
    [port] = api.arrived
    [runner] = [w for w in server.workers if any(c.laddr.port == int(port) for c in w.net_connections())]
    runner.kill()
    api.open.set()
    # Stands in for waiting the lease out.
    site.sql("UPDATE leases SET expires_at = expires_at - 30000000")
    eventually(lambda: site.sql("SELECT id FROM reconciliation_runs WHERE listed_all AND finished_at IS NOT NULL"))
    assert [
        bool(stopped) for (stopped,) in site.sql("SELECT stopped_because FROM reconciliation_runs ORDER BY id")
    ] == [True, False]
    assert len(site.items("documents")) == 8
