"""Fresh installations to measure, and the table of results."""

import re
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress

import psutil
import sqlalchemy as sa

from app.database_url import database_url_from
from tests.support.bodies import SECRET
from tests.support.server import BIN, clean_environment
from tests.support.site import PASSWORD, database_at
from tests.support.waiting import eventually


@contextmanager
def fresh_settings(cluster=None):
    with tempfile.TemporaryDirectory(prefix="signwatch-bench-") as folder:
        url = cluster.create_database() if cluster else f"sqlite:///{folder}/signwatch.db"
        yield {
            "SIGNWATCH_DATA_DIR": folder,
            "SIGNWATCH_DATABASE_URL": url,
            "SIGNWATCH_SECRET_KEY": "k" * 32,
            "BOLDSIGN_WEBHOOK_SECRET": SECRET,
            "RECIPE_DATABASE_URL": database_url_from(url),
        }
        if cluster:
            cluster.drop_database(url)


def scalar(settings, statement):
    with database_at(settings["SIGNWATCH_DATABASE_URL"]) as connection:
        return connection.scalar(sa.text(statement))


def wait_for_timelines(settings):
    done = sa.text(
        "SELECT (SELECT max(id) FROM events) = (SELECT value FROM counters WHERE name = 'timelines.folded_up_to')"
    )
    with database_at(settings["SIGNWATCH_DATABASE_URL"]) as connection:
        eventually(lambda: connection.scalar(done), seconds=600)


def name_of(cluster):
    return "PostgreSQL" if cluster else "SQLite"


def timed_command(settings, *arguments):
    """Its seconds, and the most memory that it was seen to take, in MB."""
    began, memory, command = time.perf_counter(), 0, [BIN / "signwatch", *map(str, arguments)]
    with tempfile.TemporaryDirectory() as empty, tempfile.TemporaryFile() as errors:
        process = psutil.Popen(
            command, env=clean_environment(settings), cwd=empty, stdout=subprocess.DEVNULL, stderr=errors
        )
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                memory = max(memory, process.memory_info().rss / 1e6)
            time.sleep(0.01)
        errors.seek(0)
        assert process.returncode == 0, errors.read()
    return time.perf_counter() - began, memory


def log_in(server):
    server.command("user", "add", "bench@example.com", "--role", "support", "--password-stdin", stdin=PASSWORD)
    token = re.search(r'name="csrf_token" value="([^"]+)"', server.http.get("/login").text)[1]
    form = {"csrf_token": token, "email": "bench@example.com", "password": PASSWORD}
    assert server.http.post("/login", data=form).status_code == 303


def worker_memory_mb(server):
    return max(worker.memory_info().rss for worker in server.workers) / 1e6


def report(what, result, target="", met=None):
    verdict = "" if met is None else "met" if met else "MISSED"
    print(f"{what:<62} {result:<34} {target:<16} {verdict}".rstrip(), flush=True)
