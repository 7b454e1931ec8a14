from tests.support.bodies import event
from tests.support.marks import on
from tests.support.server import run_command


def entries(site):
    return [(one["actor"], one["action"], one["detail"]) for one in reversed(site.items("audit-log"))]


def test_each_door_records_who_did_what_and_never_a_secret(watched, listen, environment):
    site, admin = watched.site, watched.site.admin
    site.deliver(event(event_id="one"))
    watched.fail()
    site.bearer()
    before = len(entries(site))
    admin.act("/settings/time-zone", zone="europe/paris")
    admin.act("/settings/notifications/heartbeat", url=f"{listen().url}/hush")
    admin.act("/settings/webhooks/1/secrets", secret="hush hush")
    admin.act("/alerts/1/acknowledge")
    site.client.post(
        "/api/v1/destinations", json={"name": "app", "url": "http://127.0.0.1:9/hush"}, headers=site.bearer()
    )
    admin.act("/forwarding/1/replay", event_id="one")
    assert admin.get("/exports/documents.csv?q=hush").text
    admin.get("/events/one/body")
    admin.get("/rejections/1/body")
    assert run_command(environment, "erase", "hush@example.com", "--yes").returncode == 0

    found = entries(site)[before:]
    assert [
        action for _, action, _ in found
    ] == "setting secret secret incident setting replay export download download erasure erasure".split()
    assert found[0] == ("admin@example.com", "setting", "Set SIGNWATCH_TIME_ZONE to Europe/Paris")
    assert [found[4][0].split()[0], found[-1][0]] == ["token", "command line"]
    assert "hush" not in str(found)
    assert admin.texts("/settings/audit-log?action=replay", "td.lead") == ["Replayed 1 event to “app”"]


@on("sqlite")
def test_a_refused_change_leaves_no_entry(site):
    admin, _ = site.admin, site.bearer()
    before = entries(site)
    assert admin.submit("/settings/webhooks/1/retire").status_code == 400
    assert admin.submit("/settings/users/1/disable").status_code == 400
    assert entries(site) == before
