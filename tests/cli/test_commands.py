import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from app.simulator.bulk import event_bodies
from tests.support.bodies import event
from tests.support.marks import on
from tests.support.server import run_command
from tests.support.site import PASSWORD
from tests.support.waiting import eventually


@on("sqlite")
def test_a_user_added_by_command_can_log_in(environment, open_site):
    arguments = ("user", "add", "Ops <OPS@example.com>", "--role", "Support", "--password-stdin")
    result = run_command(environment, *arguments, stdin=f"\ufeff{PASSWORD}\r\n")
    assert (result.returncode, result.stdout) == (0, "")
    assert open_site().visitor().log_in("ops@example.com").status_code == 303


def test_a_webhook_and_secret_added_by_command_work_in_a_running_server(server):
    path = server.command("webhook", "add", "second")
    server.command("webhook", "set-secret", "Second", "--secret-stdin", stdin=" pasted \n")
    assert {server.post(event(), "pasted", path=path, headers={"Connection": "close"}) for _ in range(10)} == {200}


def test_a_secret_set_by_command_stops_the_incident_asking_for_it(watched, environment):
    watched.fail()
    assert "Fixed, waiting" not in watched.site.admin.text("/alerts/1")
    result = run_command(environment, "webhook", "set-secret", "default", "--secret-stdin", stdin="rolled")
    assert "Recovered 1 held delivery" in result.stderr
    assert "Fixed, waiting" in watched.site.admin.text("/alerts/1")


def test_rebuild_gives_the_same_state_while_serving(server):
    bodies = list(event_bodies(400))
    assert {server.post(body) for body in bodies[:200]} == {200}
    with ThreadPoolExecutor() as pool:
        rebuilding = pool.submit(server.command, "rebuild")
        while not rebuilding.done():
            assert server.post(bodies.pop() if len(bodies) > 200 else bodies[0]) == 200
        rebuilding.result()
    assert server.post(event()) == 200
    eventually(lambda: "status" in server.api("documents/lease"))
    before = server.items("documents")
    server.command("rebuild")
    assert server.items("documents") == before
    assert {one["id"] for one in before} == {one["document_id"] for one in server.items("events")} - {None}


@on("sqlite")
@pytest.mark.parametrize(
    ("arguments", "settings", "named"),
    [
        ("webhook add default", {}, "already a webhook named"),
        ("webhook set-secret nope --secret-stdin", {}, "No webhook is named 'nope'"),
        ("webhook set-secret default --secret-stdin", {}, "The secret is empty"),
        ("user add nobody --role admin --password-stdin", {}, "not an email address"),
        ("token add ci --role root", {}, "'root' is not one of"),
        ("token add ci", {}, "Missing option '--role'"),
        ("webhook add new", {"SIGNWATCH_DATA_DIR": "/dev/null/data"}, "Check SIGNWATCH_DATA_DIR"),
        ("serve --bind localhost:http", {}, "Cannot listen"),
    ],
)
def test_a_failure_is_one_clear_line(site, environment, arguments, settings, named):
    result = run_command(environment | settings, *arguments.split())
    assert result.returncode != 0
    assert result.stdout == ""
    [line] = result.stderr.splitlines()
    assert named in line


@on("sqlite")
def test_a_port_in_use_and_a_database_that_is_down_are_named(environment):
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{ours.getsockname()[1]}"
        away = {"SIGNWATCH_DATABASE_URL": f"postgresql://u:hunter2@{address}/x", "SIGNWATCH_SECRET_KEY": "k" * 32}
        [line] = run_command(environment | away, "rebuild").stderr.splitlines()
        assert "Connection refused" in line
        assert "hunter2" not in line
        ours.listen()
        assert "Address already in use" in run_command(environment, "serve", "--bind", address).stderr


@on("sqlite")
def test_doctor_and_the_log_name_each_setting_that_has_no_effect(environment, serve, tmp_path):
    wrong = {"SIGNWATCH_KEEP_DOCUMENTS_DAYS": "1 year", "SIGNWATCH_TIME_ZONE": "London", "SIGNWATCH_OIDC_ISSUER": "x"}
    (tmp_path / ".env").write_text('SIGNWATCH_DATABSE_URL=postgres://x\r\nBOLDSIGN_REGION="eu\r\n')
    server, done = serve(**wrong), run_command(environment | wrong, "doctor", cwd=tmp_path)
    assert done.returncode == 1
    for words in (*wrong, "Did you mean SIGNWATCH_DATABASE_URL?", "Line 2 of .env"):
        assert words in done.stdout
    assert "dotenv" not in done.stderr
    eventually(lambda: all(name in server.log for name in wrong))
