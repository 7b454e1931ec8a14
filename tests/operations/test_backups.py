import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from app.core import backup_files, saved_settings
from app.simulator.clock import DAY
from tests.support import programs
from tests.support.bodies import SECRET, event
from tests.support.boldsign import reconcile
from tests.support.everything import every_table
from tests.support.marks import on
from tests.support.receiver import Receiver
from tests.support.server import run_command
from tests.support.traffic import Traffic
from tests.support.waiting import eventually

KEY = "k" * 32


@pytest.fixture
def environment(environment):
    return environment | {"SIGNWATCH_SECRET_KEY": KEY}


@pytest.fixture
def copy(request, database, tmp_path):
    """Backs an installation up by the documented route, and gives the settings of the restored copy."""

    def back_up(settings):
        file = tmp_path / "signwatch.backup"
        if database == "sqlite":
            succeeds(run_command(settings, "backup", file))
        else:
            tool("pg_dump", "--format=custom", f"--file={file}", settings["SIGNWATCH_DATABASE_URL"])

        def restore():
            if database == "sqlite":
                new = {"SIGNWATCH_DATA_DIR": f"{settings['SIGNWATCH_DATA_DIR']}-restored"}
                assert "paused" in succeeds(run_command(settings | new, "restore", file))
                return new
            url = request.getfixturevalue("cluster").create_database()
            tool("pg_restore", "--no-owner", "--single-transaction", f"--dbname={url}", file)
            return {"SIGNWATCH_DATABASE_URL": url}

        return restore

    return back_up


def tool(name, *arguments):
    subprocess.run([programs.postgresql() / name, *arguments], check=True)


def succeeds(done):
    assert done.returncode == 0, done.stderr
    return done.stderr


@on("sqlite", "postgresql", "pgbouncer")
def test_a_backup_taken_under_load_restores_whole(server, copy, open_site):
    with Traffic() as traffic:
        traffic.start(server.url)
        eventually(lambda: len(traffic.statuses) > 60)
        before, attempts = server.items("events"), len(traffic.statuses)
        restore = copy(server.settings)
        eventually(lambda: len(traffic.statuses) > attempts)
    assert set(traffic.statuses) == {200}
    site = open_site(**restore())
    assert site.items("events")[-len(before) :] == before
    assert site.sql("SELECT count(*) FROM events WHERE id NOT IN (SELECT event_id FROM deliveries)") == [(0,)]
    # The original may have been at work on timelines, under a lease that the copy does not inherit.
    assert site.sql("SELECT * FROM leases") == []
    site.deliver(event())
    assert len(site.items("documents", limit=1000)) == site.sql("SELECT count(DISTINCT document_id) FROM events")[0][0]


def test_a_restored_copy_sends_nothing_and_says_so_until_it_is_resumed(watch, environment, copy, open_site, listen):
    heartbeat = listen()
    watched = watch(settings={"SIGNWATCH_HEARTBEAT_URL": heartbeat.url})
    original, outside = (
        watched.site,
        {"SIGNWATCH_NOTIFY_URLS": watched.listener.channel, "SIGNWATCH_HEARTBEAT_URL": heartbeat.url},
    )
    with Receiver() as receiver:
        original.client.post(
            "/api/v1/destinations", json={"name": "app", "url": receiver.start().url}, headers=original.bearer()
        )
        restored = copy(environment)()
        watched.site = site = open_site(**restored, **outside)
        watched.fail()
        watched.look("heartbeat", "forwarding")
        assert watched.incidents() == [("delivery_failing", "open")]
        assert (watched.listener.accepted, heartbeat.accepted, receiver.requests) == ([], [], [])
        assert "restored copy" in site.admin.text("/")
        assert "restored copy" in run_command(environment | restored, "doctor").stdout
        assert "restored copy" not in open_site().admin.text("/")

        site.admin.act("/settings/resume")
        watched.site = open_site(**restored, **outside)
        watched.look("heartbeat", "forwarding")
        assert (watched.listener.levels, len(heartbeat.accepted), len(receiver.accepted)) == (["Warning"], 1, 1)
    assert "restored copy" in open_site(**copy(environment | restored)()).visitor("viewer").text("/")


def test_without_the_old_key_history_opens_and_secrets_are_asked_for_again(site, environment, copy, open_site):
    site.admin.act("/settings/webhooks/1/secrets", secret="saved")
    site.call(saved_settings.save, {"boldsign_api_key": "key", "boldsign_environment": "live"})
    site.deliver(body := event(event_id="one"))
    site = open_site(**copy(environment)(), SIGNWATCH_SECRET_KEY="another key " * 3, BOLDSIGN_WEBHOOK_SECRET="")
    admin = site.visitor()
    admin.log_in("admin@example.com")
    assert "enter these again: a secret of the webhook “default”, BOLDSIGN_API_KEY" in admin.text("/")
    assert (site.timeline(), admin.get("/events/one/body").data) == (["Sent"], body)
    assert site.post(event(), "saved") == 500
    assert "Recovered 1" in admin.act("/settings/webhooks/1/secrets", secret="saved")
    assert "a secret of the webhook" not in admin.text("/")


@on("sqlite")
def test_what_came_between_the_backup_and_the_restore_is_filled_in_and_not_called_missed(
    open_site, boldsign, environment, copy
):
    boldsign.connect(open_site(), secret=SECRET)
    boldsign.account.start_documents(10, over=DAY)
    boldsign.advance(2 * DAY)
    restore = copy(environment)
    boldsign.account.start_documents(10, over=DAY)
    boldsign.advance(2 * DAY)
    site = open_site(**restore(), **boldsign.settings)
    # The command ran on the real clock.
    site.sql("UPDATE counters SET value = :at WHERE name = 'restore.at'", at=boldsign.account.now * 10**6)
    assert reconcile(site).discovered >= 8
    assert site.sql("SELECT count(*) FROM missed_events") == [(0,)]


@on("sqlite")
def test_backup_and_restore_overwrite_nothing_of_value(site, environment, tmp_path):
    def refusal(*arguments, **changes):
        done = run_command(environment | changes, *arguments)
        assert (done.returncode, done.stderr.count("\n")) == (1, 1), done.stderr
        return done.stderr

    site.deliver(event())
    backup, notes, empty = tmp_path / "backup", tmp_path / "notes", {"SIGNWATCH_DATA_DIR": tmp_path / "empty"}
    notes.write_text("Not a database. " * 100)
    for _ in range(2):
        succeeds(run_command(environment, "backup", backup))
    assert backup.stat().st_mode & 0o077 == 0
    assert "left alone" in refusal("backup", notes)
    assert "left alone" in refusal("backup", site.settings.sqlite_file)
    assert "No such file" in refusal("backup", tmp_path / "nowhere" / "backup")
    assert "already holds events" in refusal("restore", backup)
    assert "not a database" in refusal("restore", notes, **empty)
    notes.write_bytes(backup.read_bytes()[:-20_000])
    assert "malformed" in refusal("restore", notes, **empty)
    with closing(sqlite3.connect(backup)) as connection, connection:
        connection.execute("UPDATE alembic_version SET version_num = '9999'")
    assert "newer signwatch" in refusal("restore", backup, **empty)
    assert not (tmp_path / "empty").exists()


@on("sqlite")
def test_a_backup_is_replaced_only_by_a_later_one_of_the_same_installation(site, environment, tmp_path):
    older, backup = tmp_path / "older", tmp_path / "backup"
    for file in (older, backup):
        site.deliver(event())
        assert f"from {tmp_path / 'data'} to {file}" in succeeds(run_command(environment, "backup", file))
    good = backup.read_bytes()
    stray, drill = (environment | {"SIGNWATCH_DATA_DIR": tmp_path / name} for name in ("stray", "drill"))
    succeeds(run_command(stray, "webhook", "add", "made by mistake"))
    succeeds(run_command(drill, "restore", older))
    assert "another installation" in run_command(stray, "backup", backup).stderr
    assert "holds later deliveries" in run_command(drill, "backup", backup).stderr
    assert backup.read_bytes() == good


@on("sqlite")
def test_a_damaged_page_fails_the_doctor_and_spares_the_last_good_backup(site, environment, tmp_path):
    site.deliver(*(event(documentId=f"d{number}") for number in range(60)))
    succeeds(run_command(environment, "backup", backup := tmp_path / "backup"))
    good, [(root,)] = backup.read_bytes(), site.sql("SELECT rootpage FROM sqlite_master WHERE name = 'event_facts'")
    site.close()
    with site.settings.sqlite_file.open("r+b") as file:
        # The root page's header names its last child.
        file.seek((root - 1) * 4096 + 8)
        file.seek((int.from_bytes(file.read(4)) - 1) * 4096)
        file.write(bytes(4096))
    doctor, refused = run_command(environment, "doctor"), run_command(environment, "backup", backup)
    assert (doctor.returncode, "is damaged" in doctor.stdout, "Traceback" in doctor.stderr) == (1, True, False)
    assert (refused.returncode, "is damaged" in refused.stderr, backup.read_bytes()) == (1, True, good)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["backup", "data"]


STOPPED_BACKUP = """
import os, signal, sys
from app.cli.main import main
from app.core.store import copies
copies.check_restorable = lambda source: os.kill(os.getpid(), int(os.environ["SIGNAL"]))
main()
"""


@on("sqlite")
@pytest.mark.parametrize("cleared_by", ["itself", "the next backup", "an erasure", "the server"])
def test_a_killed_backup_leaves_no_draft_for_long(site, environment, tmp_path, cleared_by):
    (folder := tmp_path / "backups").mkdir()
    killed = environment | {"SIGNAL": int(signal.SIGTERM if cleared_by == "itself" else signal.SIGKILL)}
    assert run_command(killed, "-c", STOPPED_BACKUP, "backup", folder / "a", program=sys.executable).returncode
    assert len(list(folder.iterdir())) == (cleared_by != "itself")
    if cleared_by == "the next backup":
        succeeds(run_command(environment, "backup", tmp_path / "elsewhere"))
    elif cleared_by == "an erasure":
        succeeds(run_command(environment, "erase", "someone@example.com", "--yes"))
    elif cleared_by == "the server":
        site.tick("local copies")
    assert [*folder.iterdir(), *(tmp_path / "data").glob("*draft*")] == []


@on("sqlite")
def test_the_draft_of_a_running_backup_is_left_alone(site, tmp_path):
    with site.app.app_context(), backup_files.replacing_atomically(tmp_path / "backup") as draft:
        site.tick("local copies")
        assert draft.exists()


@on("sqlite")
def test_copy_to_moves_everything_to_postgresql_which_carries_on(open_site, boldsign, environment, cluster):
    site, url = open_site(**boldsign.settings), cluster.create_database()
    boldsign.account.add_old_documents(5)
    boldsign.connect(site)
    boldsign.account.start_documents(15, over=DAY)
    boldsign.advance(3 * DAY)
    reconcile(site)
    site.post(event(), "wrong")
    site.admin.act("/settings/webhooks/1/secrets", secret="saved")
    documents, events = site.items("documents"), site.items("events")

    assert "tables agree" in succeeds(run_command(environment, "copy-to", url.replace("postgresql:", "postgres:")))
    moved = open_site(SIGNWATCH_DATABASE_URL=url)
    # Each database adds counters about where it is.
    counts = {name: len(rows) for name, rows in every_table(moved).items() if name != "counters"}
    assert counts.items() <= {name: len(rows) for name, rows in every_table(site).items()}.items()
    assert (moved.items("documents"), moved.items("events")) == (documents, events)
    assert moved.items("documents", q=documents[0]["title"]) == site.items("documents", q=documents[0]["title"])
    assert moved.visitor().log_in("admin@example.com").status_code == 303
    moved.deliver(event(), secret="saved")
    assert moved.timeline() == ["Sent"]
    assert "restored copy" not in moved.visitor("viewer").text("/")
    assert "already holds events" in run_command(environment, "copy-to", url).stderr
