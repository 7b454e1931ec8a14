"""signwatch as users run it: real commands and a real gunicorn."""

import os
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import httpx
import psutil

from tests.support.bodies import SECRET, signed_headers
from tests.support.waiting import PATIENCE, eventually, free_port

ROOT = Path(__file__).parents[2]
BIN = Path(sys.executable).parent
GUNICORN = (BIN / "gunicorn", "wsgi:app", "--config", ROOT / "gunicorn.conf.py", "--pythonpath", ROOT)


def clean_environment(settings):
    """The developer's own settings must never reach a test's processes."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("SIGNWATCH_", "BOLDSIGN_"))}
    return inherited | {name: str(value) for name, value in settings.items()}


def run_command(settings, *arguments, stdin="", program=BIN / "signwatch", cwd=None):
    with tempfile.TemporaryDirectory() as empty:
        return subprocess.run(
            [program, *map(str, arguments)],
            input=stdin,
            env=clean_environment(settings),
            cwd=cwd or empty,
            capture_output=True,
            text=True,
            check=False,
        )


class Server:
    def __init__(self, settings, command=(BIN / "signwatch", "serve"), **popen):
        self.settings = settings
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        # An idle connection could be closed by the server just as it is used again.
        limits = httpx.Limits(max_keepalive_connections=0)
        self.http = httpx.Client(base_url=self.url, timeout=PATIENCE, limits=limits, trust_env=False)
        self._command = [*command, "--bind", f"127.0.0.1:{self.port}"]
        self._folder = tempfile.TemporaryDirectory()
        self._log = Path(self._folder.name, "log")
        self._popen = popen
        self.process = None

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.kill()
            raise

    def __exit__(self, *_):
        self.kill()
        self.http.close()
        self._folder.cleanup()

    def launch(self):
        with self._log.open("ab") as log:
            self.process = subprocess.Popen(
                self._command,
                env=clean_environment(self.settings),
                cwd=self._folder.name,
                stdout=log,
                stderr=log,
                start_new_session=True,
                **self._popen,
            )

    def start(self):
        self.launch()
        eventually(self.answers)
        return self

    def answers(self):
        assert self.process.poll() is None, self.log
        with suppress(httpx.TransportError):
            return self.http.get("/healthz").status_code == 200

    def kill(self):
        """kill -9 of every process."""
        if self.process and self.process.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()

    @property
    def log(self):
        return self._log.read_text()

    @property
    def workers(self):
        return psutil.Process(self.process.pid).children()

    def command(self, *arguments, stdin=""):
        done = run_command(self.settings, *arguments, stdin=stdin)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def post(self, body, secret=SECRET, *, path="/webhooks/boldsign", headers=None):
        return self.http.post(path, content=body, headers=signed_headers(body, secret) | (headers or {})).status_code

    @cached_property
    def bearer(self):
        return {"Authorization": f"Bearer {self.command('token', 'add', f'port {self.port}', '--role', 'admin')}"}

    def api(self, path, **query):
        return self.http.get(f"/api/v1/{path}", params=query, headers=self.bearer).json()

    def items(self, path, **query):
        found, cursor = [], ""
        while cursor is not None:
            page = self.api(path, limit=1000, cursor=cursor, **query)
            found, cursor = found + page["items"], page["next_cursor"]
        return found
