"""Fresh installations to measure, and the table of results."""

import tempfile
from contextlib import contextmanager

import sqlalchemy as sa

from app.config import database_url_from
from tests.support.bodies import SECRET
from tests.support.site import database_at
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
    done = sa.text("SELECT (SELECT max(id) FROM events) = (SELECT max(event_id) FROM event_facts)")
    with database_at(settings["SIGNWATCH_DATABASE_URL"]) as connection:
        eventually(lambda: connection.scalar(done), seconds=600)


def worker_memory_mb(server):
    return max(worker.memory_info().rss for worker in server.workers) / 1e6


def report(what, result, target="", met=None):
    verdict = "" if met is None else "met" if met else "MISSED"
    print(f"{what:<62} {result:<34} {target:<16} {verdict}".rstrip(), flush=True)
