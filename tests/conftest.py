import os
import socket
from contextlib import ExitStack, nullcontext

import pytest
import time_machine
from hypothesis import HealthCheck, settings

from app.core.store.transactions import write_transaction
from app.simulator import transport
from app.simulator.account import Account
from app.simulator.api.server import DocumentsApi
from tests.support import programs
from tests.support.bodies import SECRET
from tests.support.boldsign import SimulatedBoldSign
from tests.support.listeners import Listener
from tests.support.pgbouncer import pgbouncer
from tests.support.postgresql import Cluster
from tests.support.server import Server
from tests.support.site import Site, now
from tests.support.waiting import PATIENCE
from tests.support.watching import Watched

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=100, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

for name in [name for name in os.environ if name.startswith(("SIGNWATCH_", "BOLDSIGN_"))]:
    del os.environ[name]


@pytest.fixture(autouse=True)
def patient_product(monkeypatch):
    """In this process, a slow machine must not trip the product's own time-outs."""
    for limit in (
        "app.receiving.intake.WRITE_TIMEOUT",
        "app.receiving.liveness._PROBE_TIMEOUT",
        "app.alerting.storage_alarm._SYNC_TIMEOUT",
        "app.core.clients.outbound.TIMEOUT",
        "app.core.clients.outbound.LONG_TIMEOUT",
    ):
        monkeypatch.setattr(limit, PATIENCE)
    monkeypatch.setitem(write_transaction.__wrapped__.__kwdefaults__, "timeout", PATIENCE)


@pytest.fixture(scope="session")
def dead_proxy():
    """A port of our own that refuses every connection."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


@pytest.fixture(autouse=True)
def no_real_services(monkeypatch, dead_proxy):
    """Keys and channels are tried when they are saved, which must never reach BoldSign or Slack from a test."""
    for name, value in (("HTTPS_PROXY", dead_proxy), ("NO_PROXY", "127.0.0.1,localhost,::1")):
        monkeypatch.delenv(name.lower(), raising=False)
        monkeypatch.setenv(name, value)


@pytest.fixture(scope="session")
def cluster():
    if not programs.postgresql():
        pytest.skip("PostgreSQL is not installed")
    with Cluster() as running:
        yield running


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request):
    """Every test that stores anything runs on both, unless it narrows this with `on`."""
    return request.param


@pytest.fixture
def environment(request, database, tmp_path):
    """The settings of a new, empty installation."""
    common = {"SIGNWATCH_DATA_DIR": str(tmp_path / "data"), "BOLDSIGN_WEBHOOK_SECRET": SECRET}
    if database == "sqlite":
        yield common
        return
    cluster = request.getfixturevalue("cluster")
    url = cluster.create_database()
    with pgbouncer(url) if database == "pgbouncer" else nullcontext(url) as reached_at:
        yield common | {"SIGNWATCH_DATABASE_URL": reached_at, "SIGNWATCH_SECRET_KEY": "k" * 32}
    cluster.drop_database(url)


@pytest.fixture
def open_site(environment):
    """Opens the installation in this process. Call it again for a restart, or a second worker."""
    with ExitStack() as stack:

        def open_it(**changes):
            site = Site(environment | changes)
            stack.callback(site.close)
            return site

        yield open_it


@pytest.fixture
def site(open_site):
    return open_site()


@pytest.fixture
def serve(environment):
    with ExitStack() as stack:
        yield lambda *command, **changes: stack.enter_context(Server(environment | changes, *command))


@pytest.fixture
def server(serve):
    return serve()


@pytest.fixture
def simulate():
    with ExitStack() as stack:

        def start(*, hourly_limit=10**6, row_limit=10_000, tick=False, **options):
            account = Account(**options)
            api = DocumentsApi(account, hourly_limit=hourly_limit, row_limit=row_limit)
            clock = stack.enter_context(time_machine.travel(account.now, tick=tick))
            return SimulatedBoldSign(account, api, stack.enter_context(transport.serve(api)), clock)

        yield start


@pytest.fixture
def boldsign(simulate):
    return simulate()


@pytest.fixture
def listen():
    with ExitStack() as stack:
        yield lambda **options: stack.enter_context(Listener(**options))


@pytest.fixture
def watch(open_site, simulate, listen):
    def start(*, reconciling=False, settings=None, **account):
        boldsign, listener = simulate(**account), listen()
        changes = {"SIGNWATCH_NOTIFY_URLS": listener.channel, **(boldsign.settings if reconciling else {})}
        return Watched(open_site(**changes | (settings or {})), boldsign, listener)

    return start


@pytest.fixture
def watched(watch):
    return watch()


@pytest.fixture
def clock():
    """Frozen, so that no test depends on how fast the machine is."""
    with time_machine.travel(now(), tick=False) as traveller:
        yield traveller
