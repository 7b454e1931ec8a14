"""SQLite's files, or the key, are deleted or replaced under a running server."""

import shutil
import sqlite3
from contextlib import closing

import pytest

from tests.support.bodies import event
from tests.support.marks import on
from tests.support.server import run_command
from tests.support.waiting import eventually

pytestmark = on("sqlite")

LOSSES = {
    "folder deleted": lambda database, backup: shutil.rmtree(database.parent),
    "files deleted": lambda database, backup: [path.unlink() for path in database.parent.glob("signwatch.db*")],
    "main file deleted": lambda database, backup: database.unlink(),
    "log deleted": lambda database, backup: database.with_name("signwatch.db-wal").unlink(),
    "replaced by mv": lambda database, backup: backup.replace(database),
    "replaced by cp": lambda database, backup: shutil.copyfile(backup, database),
    "emptied": lambda database, backup: database.write_bytes(b""),
}


def answers(server):
    return {server.post(event(), headers={"Connection": "close"}) for _ in range(10)}


@pytest.mark.parametrize("loss", LOSSES)
def test_no_delivery_gets_a_200_afterwards(serve, listen, tmp_path, loss):
    channel, database, backup = listen(), tmp_path / "data/signwatch.db", tmp_path / "backup"
    server = serve(SIGNWATCH_NOTIFY_URLS=channel.channel)
    assert answers(server) == {200}
    server.command("backup", backup)
    assert answers(server) == {200}
    bearer = server.bearer
    LOSSES[loss](database, backup)
    assert answers(server) == {503}
    assert server.http.get("/api/v1/webhooks", headers=bearer).status_code == 503
    eventually(lambda: not server.answers())
    assert "nothing can be stored" in server.log
    assert database.exists() is ("deleted" not in loss or loss == "log deleted")
    if loss == "files deleted":
        eventually(lambda: "Critical" in channel.levels)
    if left := {"log deleted": 20, "replaced by mv": 10}.get(loss):
        server.kill()
        assert server.start().command("export", "events", "--format", "jsonl").count("Sent") == left
        with closing(sqlite3.connect(database)) as connection:
            assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def test_an_older_copy_of_the_file_itself_is_noticed_and_other_programs_checkpoints_are_not(
    site, environment, tmp_path
):
    def checkpoint():
        assert site.post(event()) == 200
        site.sql("PRAGMA wal_checkpoint(TRUNCATE)")

    def cp(source, target):
        # In a process of its own, or closing the file would drop this one's locks.
        assert run_command({}, source, target, program="cp").returncode == 0

    checkpoint()
    cp(site.settings.sqlite_file, tmp_path / "older")
    for _ in range(3):
        checkpoint()
    site.sql("VACUUM")
    checkpoint()
    assert site.post(event()) == 200
    cp(tmp_path / "older", site.settings.sqlite_file)
    assert site.post(event()) == 503


def test_a_folder_that_is_moved_away_and_back_loses_nothing(site, tmp_path):
    assert site.post(event()) == 200
    (tmp_path / "data").rename(tmp_path / "away")
    assert site.post(event()) == 503
    (tmp_path / "away").rename(tmp_path / "data")
    assert (site.post(event()), len(site.items("events"))) == (200, 2)


def test_restoring_into_an_empty_running_server_is_no_loss(site, serve, tmp_path):
    site.deliver(event())
    assert run_command({"SIGNWATCH_DATA_DIR": tmp_path / "data"}, "backup", tmp_path / "backup").returncode == 0
    server = serve(SIGNWATCH_DATA_DIR=tmp_path / "new")
    server.command("restore", tmp_path / "backup")
    assert (answers(server), len(server.items("events"))) == ({200}, 11)


def test_no_command_saves_a_secret_that_the_running_server_could_not_read(site, environment, tmp_path):
    site.tick("incidents")
    (tmp_path / "data/secret.key").write_text("another key" * 4)
    for command in ("webhook set-secret default --secret-stdin", "destination add app http://app.example/hook"):
        done = run_command(environment, *command.split(), stdin="new secret")
        assert (done.returncode, "another key than the one in" in done.stderr) == (1, True)
    assert site.sql("SELECT id FROM webhook_secrets UNION SELECT id FROM destinations") == []


def test_a_missing_key_is_said_at_once_and_only_the_server_replaces_it(site, environment, serve, tmp_path):
    site.admin.act("/settings/webhooks/1/secrets", secret="saved")
    (key := tmp_path / "data/secret.key").unlink()
    site.tick("key")
    assert f"{key} is missing" in site.admin.text("/")
    for command, status in (("user list", 0), ("doctor", 1), ("token add ci --role admin", 1), ("rebuild", 1)):
        done = run_command(environment, *command.split())
        assert (done.returncode, f"{key} is missing" in done.stdout + done.stderr, key.exists()) == (
            status,
            True,
            False,
        )

    server = serve(BOLDSIGN_WEBHOOK_SECRET="")
    eventually(lambda: "a new key was made" in server.log and "a secret of the webhook “default”" in server.log)
    assert "enter these again" in run_command(server.settings, "user", "list").stderr
