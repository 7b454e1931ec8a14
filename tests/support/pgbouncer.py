"""A real PgBouncer on loopback, in front of a test's PostgreSQL."""

import os
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path
from socket import create_connection
from urllib.parse import urlsplit

import pytest

from tests.support import programs
from tests.support.waiting import eventually, free_port


@contextmanager
def pgbouncer(url, **changes):
    """Yields the URL of the same database through it."""
    if not programs.pgbouncer():
        pytest.skip("PgBouncer is not installed")
    behind, port = urlsplit(url), free_port()
    settings = {
        "listen_addr": "127.0.0.1",
        "listen_port": port,
        "unix_socket_dir": "",
        "auth_type": "scram-sha-256",
        "auth_file": "users",
        "pool_mode": "transaction",
        "default_pool_size": 6,
        # Moves a client to another session as often as it can.
        "server_round_robin": 1,
        "server_login_retry": 1,
        **changes,
    }
    with tempfile.TemporaryDirectory(prefix="signwatch-pgbouncer-") as name:
        (folder := Path(name)).chmod(0o755)
        (folder / "users").write_text(f'"{behind.username}" "{behind.password}"\n')
        lines = ["[databases]", f"* = host=127.0.0.1 port={behind.port}", "[pgbouncer]"]
        (folder / "ini").write_text("\n".join([*lines, *(f"{key} = {value}" for key, value in settings.items()), ""]))

        def listens():
            assert process.poll() is None, (folder / "log").read_text()
            with suppress(OSError), create_connection(("127.0.0.1", port)):
                return True

        # PgBouncer refuses to run as root.
        user = "nobody" if os.geteuid() == 0 else None
        with (
            (folder / "log").open("w") as log,
            subprocess.Popen([programs.pgbouncer(), "ini"], cwd=folder, user=user, stderr=log) as process,
        ):
            try:
                eventually(listens)
                yield url.replace(f":{behind.port}/", f":{port}/")
            finally:
                process.kill()
