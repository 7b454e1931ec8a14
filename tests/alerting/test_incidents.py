from datetime import timedelta

from app.core import saved_settings
from app.reconciliation import api_settings
from app.simulator.clock import DAY, HOUR, MINUTE
from tests.support.bodies import event
from tests.support.marks import on
from tests.support.site import now, text_of


def test_the_page_and_the_banner_tell_a_viewer_how_it_stands(watched):
    viewer = watched.site.visitor("viewer")
    assert viewer.texts("/documents", "#health-banner") == [""]
    watched.fail(minutes=1)
    assert "have begun to fail" in viewer.texts("/documents", "#health-banner")[0]
    watched.wait(3 * DAY)
    assert "disables it in 4 days at the earliest" in viewer.texts("/documents", "#health-banner")[0]
    page = viewer.get("/alerts").text
    assert "6 of 6 retries and 2 of the 7 days" in page
    assert "/alerts/runbook#wrong_secret" in page
    [text] = text_of(page, "main")
    for words in ("Wrong secret.", "1 affected event", "Critical sent to JSON", "50.0%", "10 s allowed"):
        assert words in text
    assert text_of(page, "main form") == []


@on("sqlite")
def test_acknowledging_leaves_only_the_urgent_reminders(watched):
    watched.fail()
    watched.site.admin.act("/alerts/1/acknowledge")
    watched.wait(9 * DAY, step=6 * HOUR)
    assert watched.incidents() == [("delivery_failing", "acknowledged")]
    assert watched.listener.levels == ["Warning"] + ["Critical"] * 4


def test_a_closed_incident_stays_closed_until_something_fails_again(watched):
    body, admin = watched.fail(), watched.site.admin
    assert "Say why" in admin.submit("/alerts/1/close", reason=" \n").text
    admin.act("/alerts/1/close", reason="<b>Asked Zoë</b>")
    watched.wait(HOUR)
    assert watched.listener.levels == ["Warning", "Closed"]
    assert "Zoë" not in watched.listener.messages[1]["message"]
    assert "Closed by admin@example.com: <b>Asked Zoë</b>" in admin.text("/alerts/1")
    assert admin.texts("/", "#health-banner") == [""]
    watched.site.post(body, "rolled")
    watched.wait(15)
    again, closed = watched.site.items("incidents")
    assert (again["state"], again["disable_at"]) == ("open", closed["disable_at"])


def test_restarts_a_second_worker_and_clock_jumps_repeat_nothing(watched, open_site):
    watched.fail()
    other = open_site(SIGNWATCH_NOTIFY_URLS=watched.listener.channel)
    start = now()
    for hours in (0, -5, 50, 1, 50):
        watched.boldsign.clock.move_to(start + timedelta(hours=hours))
        for site in (other, watched.site):
            site.tick("incidents", "notifications")
    assert watched.listener.levels == ["Warning", "Critical"]


def test_an_incident_outlasts_the_log_of_its_evidence(watched):
    watched.fail()
    watched.wait(31 * DAY, step=DAY, jobs=["expired rejections"])
    assert watched.site.items("rejections") == []
    assert watched.incidents() == [("delivery_failing", "open")]


@on("sqlite")
def test_a_secret_that_is_pasted_at_once_alarms_nobody(watched):
    watched.fail(minutes=1)
    watched.site.admin.act("/settings/webhooks/1/secrets", secret="rolled")
    watched.wait(10 * HOUR, step=HOUR)
    assert watched.listener.messages == []
    watched.wait(11 * HOUR)
    assert "Fixed, waiting" in watched.listener.messages[0]["title"]


def test_retiring_a_webhook_resolves_its_incident(watched):
    site = watched.site
    site.admin.act("/settings/webhooks", name="old")
    [(token,)] = site.sql("SELECT token FROM webhooks WHERE name = 'old'")
    assert site.post(event(), "its own", path=f"/webhooks/boldsign/{token}", address="35.243.182.124") == 500
    watched.wait(6 * MINUTE)
    site.admin.act("/settings/webhooks/2/retire")
    watched.wait(15)
    assert [message["message"].split(".")[0] for message in watched.listener.messages] == [
        "No secret yet",
        "The webhook was retired",
    ]


def test_boldsigns_posts_to_an_unknown_url_are_an_incident_but_a_verify_click_is_not(watched):
    stray = {"path": "/webhooks/boldsing", "address": "35.243.182.124", "secret": "of no webhook here"}
    assert watched.site.post(event("Verification"), **stray) == 404
    watched.wait(HOUR)
    assert watched.incidents() == []
    watched.site.post(event(), **stray)
    watched.wait(6 * MINUTE)
    assert [(one["webhook"], one["cause"]) for one in watched.site.items("incidents")] == [
        ("unknown URL", "unknown_url")
    ]
    watched.site.admin.act("/alerts/1/close", reason="Mended the URL")
    watched.wait(HOUR)
    assert watched.incidents() == [("delivery_failing", "resolved")]


def test_a_refused_api_key_is_an_incident_until_a_run_succeeds(watch):
    watched = watch(reconciling=True)
    api = watched.boldsign.api
    owner = api.keys.pop(api.key)
    watched.wait(MINUTE, jobs=["reconciliation"])
    assert watched.incidents() == [("reconciliation_failing", "open")]
    api.keys[api.key] = owner
    watched.wait(2 * HOUR, jobs=["reconciliation"])
    assert watched.listener.levels == ["Warning", "Resolved"]


def test_a_refused_key_that_is_replaced_by_a_failing_one_or_removed_is_not_resolved(watched, listen):
    api, admin = listen(), watched.site.admin
    for api.status in (401, 404):
        key = {"boldsign_api_key": f"key {api.status}", "boldsign_environment": "live", "boldsign_api_url": api.url}
        watched.site.call(saved_settings.save, key)
        watched.wait(15)
        watched.wait(MINUTE, jobs=["reconciliation"])
        assert watched.incidents() == [("reconciliation_failing", "open")]
    watched.site.call(api_settings.remove_key)
    watched.wait(15)
    assert "Resolved" not in watched.listener.levels
    assert watched.listener.levels[-1] == "Switched off"
    assert "Reconciliation was switched off" in admin.text("/alerts/1")


@on("sqlite")
def test_stalled_reconciliation_is_an_incident_but_not_straight_after_downtime(watch):
    watched = watch(reconciling=True)
    watched.look("reconciliation")
    watched.wait(3 * HOUR)
    assert watched.incidents() == []
    watched.wait(6 * MINUTE, step=30)
    assert watched.incidents() == [("reconciliation_failing", "open")]


@on("sqlite")
def test_admins_see_each_blind_spot_until_it_is_mended_or_dismissed(site, listen):
    assert len(site.admin.texts("/alerts", ".spots li")) == 4
    assert site.visitor("viewer").texts("/alerts", ".spots li") == []
    site.admin.act("/settings/notifications", url=listen().channel)
    site.admin.act("/settings/notifications/heartbeat", url=listen().url)
    site.admin.act("/alerts/blind-spots/dismiss", name="no_api_key")
    [left] = site.admin.texts("/alerts", ".spots li")
    assert "no public URL" in left
