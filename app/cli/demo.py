"""The demo: the real server, on a throwaway data folder, fed over HTTP by the simulator."""

import os
import secrets
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, chdir, contextmanager
from typing import TYPE_CHECKING

import click

from app.cli.context import installation, say
from app.cli.serve import bind_option
from app.core.rules.access import AccessMode

if TYPE_CHECKING:
    from app.simulator.demo import Demo


@click.command()
@bind_option
def demo(bind: str) -> None:
    """Try signwatch on a simulated BoldSign. It touches none of your data or settings."""
    from werkzeug import Response

    from app.alerting import notifications
    from app.operations.demo import admin_token
    from app.receiving import webhooks
    from app.reconciliation import key_trial
    from app.server.application import checked_bind
    from app.simulator.demo import Demo
    from app.simulator.transport import serve

    bind = checked_bind(bind)
    if bind.rpartition(":")[0] not in ("127.0.0.1", "localhost", "[::1]"):
        raise click.UsageError("The demo listens on loopback only, as in --bind 127.0.0.1:8001.")
    url, secret, api_key = f"http://{bind}", secrets.token_hex(16), secrets.token_hex(16)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="signwatch-demo-"))
        simulator = Demo(f"{url}/webhooks/boldsign", secret, api_key, signwatch_url=url, on_roll=_skip_the_wait)
        stack.enter_context(simulator)
        # A stub chat endpoint that accepts every notification, so that incidents show who was notified.
        chat_url = stack.enter_context(serve(Response("ok")))
        # Isolates the demo from a real installation's .env file and environment variables.
        stack.enter_context(chdir(folder))
        for name in [name for name in os.environ if name.upper().startswith(("SIGNWATCH_", "BOLDSIGN_"))]:
            del os.environ[name]
        os.environ.update(
            SIGNWATCH_DATA_DIR=folder,
            SIGNWATCH_DEMO_PANEL=simulator.url,
            BOLDSIGN_API_URL=simulator.url,
            no_proxy="127.0.0.1,localhost",
        )
        with installation(AccessMode.CREATE):
            token = admin_token()
            webhooks.add_secret(webhooks.default().id, secret)
            notifications.add_channel({"name": "Demo chat", "url": chat_url.replace("http", "json", 1)})
        server = stack.enter_context(_server(bind))
        say("Delivering two weeks of invented history ...")
        _deliver_past(simulator, url, server)
        # The API key is saved last, so that reconciliation does not find the past documents before their events.
        with installation():
            key_trial.try_and_save(
                {
                    "boldsign_api_key": api_key,
                    "boldsign_environment": "live",
                    "boldsign_scope": "account",
                    "signwatch_api_budget": "1200",
                }
            )
        simulator.go_live()
        say("\nThe demo is running. All of its data is invented, and is deleted when you stop it.")
        say(f"Cause trouble at {simulator.url}\nLog in with:\n")
        click.echo(f"{url}/demo/{token}")
        sys.exit(server.wait())


def _skip_the_wait() -> None:
    from app.operations.demo import backdate_failures

    with installation():
        backdate_failures()


@contextmanager
def _server(bind: str) -> Iterator["subprocess.Popen[bytes]"]:
    """Runs the server in a subprocess, because the simulator's threads must not be forked into the workers."""
    with subprocess.Popen(
        [sys.executable, "-c", "from app.cli.main import main; main()", "serve", "--bind", bind]
    ) as server:
        try:
            yield server
        finally:
            server.terminate()


def _deliver_past(simulator: "Demo", url: str, server: "subprocess.Popen[bytes]") -> None:
    from app.simulator.transport import HttpDelivery

    past, deliver = list(simulator.past()), HttpDelivery()
    while deliver(f"{url}/webhooks/boldsign", {"X-BoldSign-Event": "Verification"}, b"{}") != 200:
        if server.poll() is not None:
            raise click.ClickException("The demo's server did not start.")
        time.sleep(0.1)
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda one: deliver(f"{url}/webhooks/boldsign", one.headers, one.body), past))
    deliver.close()
