"""Which commands may create, upgrade or change an installation."""

import click
import pytest

from app.cli.main import cli
from tests.support.bodies import event
from tests.support.everything import every_table
from tests.support.marks import on
from tests.support.server import run_command
from tests.support.site import PASSWORD
from tests.support.waiting import eventually

CREATING = (
    "user add ops@example.com --role admin --password-stdin",
    "token add ci --role viewer",
    "webhook add second",
    "webhook set-secret default --secret-stdin",
    "destination add app http://127.0.0.1:9/hook",
    "reconcile",
)
READING = ("doctor", "user list", "token list", "webhook list", "destination list")
AUDITED = ("backup {file}", "export documents", "export events")
WRITING = (
    "upgrade",
    "rebuild",
    "erase someone@example.com --yes",
    "resume",
    "copy-to postgresql://127.0.0.1:9/new",
    "token revoke ci",
    "user reset-password ops@example.com --password-stdin",
)


def run(settings, command, tmp_path):
    return run_command(settings, *command.format(file=tmp_path / "backup").split(), stdin=PASSWORD)


def test_every_command_is_of_one_of_these_kinds():
    names = {
        f"{name} {inner}".strip()
        for name, command in cli.commands.items()
        for inner in (command.commands if isinstance(command, click.Group) else [""])
    }
    known = [f"{command} " for command in (*CREATING, *READING, *AUDITED, *WRITING, "serve", "restore", "demo")]
    assert [name for name in names if not any(command.startswith(f"{name} ") for command in known)] == []


@on("sqlite")
@pytest.mark.parametrize("command", [*READING, *AUDITED, *WRITING])
def test_most_refuse_where_there_is_none_and_name_the_folder(environment, tmp_path, command):
    done = run(environment, command, tmp_path)
    assert (done.returncode, done.stdout, list(tmp_path.iterdir())) == (1, "", [])
    assert f"no signwatch installation in {tmp_path / 'data'}." in done.stderr


@on("postgresql")
@pytest.mark.parametrize("command", ["doctor", "erase someone@example.com --yes", f"restore {__file__}"])
def test_an_empty_postgresql_database_stays_empty_for_pg_restore(environment, tmp_path, command):
    assert run(environment, command, tmp_path).returncode == 1
    assert "Created a new installation in the PostgreSQL database" in run(environment, CREATING[2], tmp_path).stderr


@on("sqlite")
@pytest.mark.parametrize("command", CREATING)
def test_the_others_say_that_they_made_one_and_where(environment, tmp_path, command):
    assert f"Created a new installation in {tmp_path / 'data'}." in run(environment, command, tmp_path).stderr


@on("sqlite")
def test_the_server_says_so_once(serve, tmp_path):
    server = serve()
    eventually(lambda: "/welcome/" in server.log)
    assert server.log.count(f"Created a new installation in {tmp_path / 'data'}.") == 1


def test_a_command_that_reads_changes_nothing_but_the_audit_log(site, environment, boldsign, database, tmp_path):
    site.deliver(event())
    before = every_table(site)
    for command in READING:
        assert "Traceback" not in run(environment | boldsign.settings, command, tmp_path).stderr
    assert (every_table(site), boldsign.calls()) == (before, ["teamlist"])
    for command in AUDITED[database != "sqlite" :]:
        assert run(environment, command, tmp_path).returncode == 0
    assert every_table(site) | {"audit_log": before["audit_log"]} == before
