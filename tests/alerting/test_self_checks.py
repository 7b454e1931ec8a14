"""When signwatch itself is the fault."""

from contextlib import contextmanager

import pytest

from app.alerting.rules import checks
from app.receiving import liveness
from app.simulator.clock import HOUR, MINUTE
from tests.support.bodies import event
from tests.support.listeners import write_certificate
from tests.support.marks import on
from tests.support.server import run_command
from tests.support.site import database_at, now
from tests.support.waiting import eventually


def pass_on_to(site):
    def answer(path):
        reply = site.client.get(path)
        return reply.status_code, reply.data

    return answer


@contextmanager
def database_away(site, tmp_path, cluster):
    if cluster:
        name = site.settings.database_url.rpartition("/")[2].partition("?")[0]
        elsewhere = cluster.create_database()

        def run(statement):
            with database_at(elsewhere) as connection:
                connection.exec_driver_sql(statement)

        run(f'ALTER DATABASE "{name}" ALLOW_CONNECTIONS false')
        run(f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = '{name}'")
        yield
        run(f'ALTER DATABASE "{name}" ALLOW_CONNECTIONS true')
        return
    lock = tmp_path / "data/signwatch.db-lock"
    lock.unlink()
    lock.mkdir()
    yield
    lock.rmdir()


def test_a_database_that_refuses_writes_is_reported_without_it(request, database, site, listen, tmp_path, monkeypatch):
    monkeypatch.setattr(liveness, "_PROBE_EVERY", 0)
    listener = listen()
    site.admin.act("/settings/notifications", url=listener.channel)
    listener.accepted.clear()
    site.tick("webhooks", "storage alarm")
    with database_away(site, tmp_path, request.getfixturevalue("cluster") if database == "postgresql" else None):
        assert site.post(event()) == 503
        listener.status = 503
        site.tick(*["storage alarm"] * 2)
        listener.status = 200
        site.tick(*["storage alarm"] * 3)
        assert [message["title"] for message in listener.messages] == ["Critical: The database refuses writes"]
    site.tick("storage alarm", "storage alarm", "deferred writes")
    assert listener.levels == ["Critical", "Resolved"]
    assert [(one["kind"], one["state"]) for one in site.items("incidents")] == [("storage_failing", "resolved")]
    assert site.items("webhooks")[0]["state"] == "failing"
    assert "no record of who got it" in site.admin.text("/alerts/1")


@contextmanager
def refusing_events(site, condition="TRUE"):
    """Everything else can still be written, as when one table cannot grow or has lost its rights."""
    if site.settings.sqlite_file:
        when = condition.replace("type", "NEW.type")
        site.sql(f"CREATE TRIGGER refuse BEFORE INSERT ON events WHEN {when} BEGIN SELECT RAISE(ABORT, 'no'); END")
    else:
        site.sql(f"ALTER TABLE events ADD CONSTRAINT refuse CHECK (NOT ({condition})) NOT VALID")
    yield
    site.sql("DROP TRIGGER refuse" if site.settings.sqlite_file else "ALTER TABLE events DROP CONSTRAINT refuse")


def test_a_database_that_refuses_only_events_fails_the_alarm_healthz_the_heartbeat_and_the_doctor(
    watch, listen, environment, monkeypatch
):
    monkeypatch.setattr(liveness, "_PROBE_EVERY", 0)
    switch = listen()
    watched = watch(settings={"SIGNWATCH_HEARTBEAT_URL": switch.url})
    site, jobs = watched.site, ["webhooks", "storage alarm", "heartbeat"]
    site.tick("storage alarm")
    with refusing_events(site):
        assert site.post(event()) == 503
        watched.wait(15, step=5, jobs=jobs)
        assert (watched.incidents(), site.client.get("/healthz").status_code) == ([("storage_failing", "open")], 503)
        assert doctors_levels(run_command(environment, "doctor"))["Database"] == "problem"
        assert switch.accepted == []
    watched.wait(5, jobs=jobs)
    assert (site.client.get("/healthz").status_code, len(switch.accepted)) == (200, 1)
    assert watched.listener.levels == ["Critical", "Resolved"]
    assert site.items("events") == []


def test_deliveries_that_keep_getting_503_raise_the_alarm_although_the_test_write_works(watched, monkeypatch):
    monkeypatch.setattr(liveness, "_PROBE_EVERY", 0)
    with refusing_events(watched.site, "type = 'Sent'"):
        for _ in range(2):
            assert watched.site.post(event()) == 503
            watched.wait(MINUTE, step=20, jobs=["storage alarm"])
    assert watched.listener.levels == ["Critical"]
    watched.succeed()
    watched.look("storage alarm")
    assert watched.listener.levels == ["Critical", "Resolved"]


@on("sqlite")
def test_the_storage_alarm_is_resolved_after_a_restart(watched, open_site, monkeypatch):
    monkeypatch.setattr(liveness, "_PROBE_EVERY", 0)
    with refusing_events(watched.site):
        watched.wait(10, step=5, jobs=["storage alarm"])
    watched.site = open_site(SIGNWATCH_NOTIFY_URLS=watched.listener.channel)
    watched.wait(3 * MINUTE, step=MINUTE, jobs=["storage alarm"])
    assert (watched.listener.levels, watched.incidents()) == (
        ["Critical", "Resolved"],
        [("storage_failing", "resolved")],
    )


def test_the_probe_must_reach_this_installation_and_counts_as_nothing(watch, listen):
    proxy = listen()
    watched = watch(settings={"SIGNWATCH_PUBLIC_URL": proxy.url})
    site = watched.site
    watched.wait(5 * MINUTE, step=MINUTE, jobs=["probe"])
    assert watched.incidents() == []
    assert "not this installation" in site.admin.text("/alerts")
    proxy.answer = pass_on_to(site)
    watched.wait(MINUTE, jobs=["probe"])
    proxy.answer = None
    watched.wait(2 * MINUTE, step=MINUTE, jobs=["probe", "probe"])
    assert watched.incidents() == []
    watched.wait(MINUTE, jobs=["probe"])
    assert watched.incidents() == [("unreachable", "open")]
    proxy.answer = pass_on_to(site)
    watched.wait(MINUTE, jobs=["probe"])
    assert watched.listener.levels == ["Warning", "Resolved"]
    assert site.items("rejections") == site.items("events") == []
    assert site.sql("SELECT verify_clicked_at FROM webhooks") == [(None,)]


@on("sqlite")
@pytest.mark.parametrize(("days", "expected"), [(13, ["The certificate is about to expire"]), (15, [])])
def test_a_certificate_with_under_two_weeks_left_is_an_incident(
    open_site, listen, tmp_path, monkeypatch, days, expected
):
    certificate = write_certificate(tmp_path / "certificate.pem", days=days)
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    proxy = listen(certificate=certificate)
    site = open_site(SIGNWATCH_PUBLIC_URL=proxy.url)
    proxy.answer = pass_on_to(site)
    site.tick("probe", "incidents")
    assert [one["summary"] for one in site.items("incidents")] == expected
    assert f"certificate expires in {days - 1} days" in site.admin.text("/alerts")


@on("sqlite")
def test_an_expiring_certificate_does_not_hide_that_the_url_has_stopped_answering(watch, listen, tmp_path, monkeypatch):
    certificate = write_certificate(tmp_path / "certificate.pem", days=13)
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    proxy = listen(certificate=certificate)
    watched = watch(settings={"SIGNWATCH_PUBLIC_URL": proxy.url}, now=int(now().timestamp()))
    proxy.answer = pass_on_to(watched.site)
    watched.look("probe")
    proxy.answer = lambda path: (502, b"")
    watched.wait(3 * MINUTE, step=MINUTE, jobs=["probe"])
    assert watched.incidents() == [("certificate_expiring", "open"), ("unreachable", "open")]
    assert watched.listener.levels == ["Warning", "Warning"]


@on("sqlite")
def test_an_old_record_of_another_public_url_resolves_nothing(watch, open_site, listen):
    watched, first, second = watch(), listen(), listen()

    def move_to(proxy):
        watched.site = open_site(SIGNWATCH_PUBLIC_URL=proxy.url)
        proxy.answer = pass_on_to(watched.site)

    for proxy in (first, second):
        move_to(proxy)
        watched.wait(MINUTE, jobs=["probe"])
    second.answer = None
    watched.wait(3 * MINUTE, step=MINUTE, jobs=["probe"])
    move_to(first)
    watched.wait(15)
    assert watched.incidents() == [("unreachable", "open")]
    watched.wait(15, jobs=["probe"])
    assert watched.incidents() == [("unreachable", "resolved")]


def test_the_heartbeat_goes_each_minute_while_signwatch_could_raise_an_alarm(watch, listen):
    switch = listen()
    watched = watch(settings={"SIGNWATCH_HEARTBEAT_URL": switch.url})
    watched.look()
    watched.wait(3 * MINUTE, step=20, jobs=["heartbeat"])
    assert len(switch.accepted) == 3
    watched.boldsign.advance(2 * MINUTE)
    watched.site.tick("heartbeat")
    watched.listener.status = 500
    watched.fail()
    watched.wait(2 * MINUTE, step=20, jobs=["heartbeat"])
    assert len(switch.accepted) == 3
    assert "no channel works" in watched.site.admin.text("/alerts")


def test_downtime_is_recorded_and_reconciled_at_once(watch):
    watched = watch(reconciling=True)
    watched.wait(MINUTE, step=15, jobs=["reconciliation"])
    assert "None recorded" in watched.site.admin.text("/alerts")
    calls = len(watched.boldsign.calls())
    watched.wait(4 * MINUTE + 1)
    watched.look("reconciliation")
    assert "4 minutes, from" in watched.site.admin.text("/alerts")
    assert watched.boldsign.calls(calls)


@on("sqlite")
def test_a_low_disk_warns_once(watched, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(checks, "DISK_MARGIN", 2**62)
        watched.wait(3 * HOUR, step=HOUR)
        assert watched.incidents() == [("disk_low", "open")]
    monkeypatch.setattr(checks, "DISK_MARGIN", 1)
    watched.wait(15)
    assert watched.listener.levels == ["Warning", "Resolved"]


def doctors_levels(result):
    return {line[9:20].strip(): line[:8].strip() for line in result.stdout.splitlines() if line[0] != " "}


@on("postgresql")
def test_the_doctor_passes_a_running_server(serve, site, listen):
    server = serve(SIGNWATCH_HEARTBEAT_URL=listen().url)
    eventually(lambda: site.sql("SELECT 1 FROM self_checks WHERE name = 'running'"))
    result = run_command(server.settings | {"SIGNWATCH_PUBLIC_URL": server.url}, "doctor")
    assert result.returncode == 0, result.stdout
    warned = [name for name, level in doctors_levels(result).items() if level != "ok"]
    assert warned == ["API key", "Public URL", "Channels"]
    assert "leads here, but BoldSign needs HTTPS" in result.stdout


@on("sqlite")
def test_the_doctor_names_each_fault_and_its_remedy(environment, site, listen):
    site.admin.act("/settings/webhooks/1/secrets", secret="saved")
    site.post(event(), address="10.0.0.1")
    site.tick("incidents")
    site.sql("UPDATE self_checks SET tried_at = tried_at - 600000000")
    stranger = listen()
    stranger.status = 401
    faults = {
        "SIGNWATCH_SECRET_KEY": "another key " * 3,
        "BOLDSIGN_WEBHOOK_SECRET": "",
        "BOLDSIGN_API_KEY": "key",
        "BOLDSIGN_API_URL": stranger.url,
        "BOLDSIGN_ENVIRONMENT": "live",
        "SIGNWATCH_PUBLIC_URL": stranger.url,
        "SIGNWATCH_NOTIFY_URLS": "nonsense://private-token",
        "SIGNWATCH_HEARTBEAT_URL": "nonsense",
    }
    result = run_command(environment | faults, "doctor")
    assert result.returncode == 1
    assert result.stderr == "Error: To mend: Key, Secrets, API key, Public URL, Channels, Heartbeat and Jobs.\n"
    assert doctors_levels(result)["Proxy"] == "warning"
    assert "signwatch webhook set-secret default" in result.stdout
    assert "private-token" not in result.stdout
