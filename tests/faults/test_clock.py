"""The wall clock steps."""

from app.alerting import uptime
from app.simulator.clock import HOUR, MINUTE
from tests.support import stepping_clock
from tests.support.bodies import SECRET, event
from tests.support.marks import on
from tests.support.scale import quickly_on
from tests.support.site import now
from tests.support.stepping_clock import BACK, FORWARD, step


@quickly_on("sqlite")
def test_a_running_server_sees_a_failure_after_a_step_back_and_tells_it_once(drill, serve, listen):
    channel, webhook = listen(), drill.traffic.webhook
    server = drill.start(serve(stepping_clock.COMMAND, SIGNWATCH_NOTIFY_URLS=channel.channel))
    drill.until(lambda: drill.site.call(uptime.last_seen_at))
    step(server, BACK)
    drill.said("clock was set back")
    webhook.roll_secret()
    drill.answered(401, times=20)
    drill.until(lambda: server.items("webhooks")[0]["state"] == "failing")
    step(server, FORWARD)
    drill.until(lambda: channel.levels == ["Critical"])
    webhook.roll_secret(to=SECRET)
    drill.settle()
    step(server, FORWARD)
    drill.until(lambda: channel.levels == ["Critical", "Resolved"])
    assert drill.incidents() == [("delivery_failing", "resolved")]


def set_back(watched, seconds=HOUR):
    watched.look()
    watched.account.stage.clock.now -= seconds
    watched.boldsign.advance(0)


def test_a_failure_just_after_a_step_back_warns_in_five_minutes(watched):
    watched.site.deliver(event())
    set_back(watched)
    assert watched.site.post(event("Viewed"), "rolled") == 401
    watched.wait(6 * MINUTE, step=15)
    assert watched.listener.levels == ["Warning"]


@on("sqlite")
def test_a_step_back_resolves_no_incident_and_the_next_delivery_does(watched):
    watched.fail()
    set_back(watched)
    # With its evidence gone, only a delivery can end it.
    watched.site.sql("UPDATE rejections SET evidence = 'noise'")
    watched.wait(MINUTE, step=15)
    assert watched.incidents() == [("delivery_failing", "open")]
    watched.succeed()
    assert watched.listener.levels == ["Warning", "Resolved"]


@on("sqlite")
def test_a_failure_that_was_over_before_a_step_back_stays_over(watched):
    watched.fail()
    watched.succeed()
    set_back(watched)
    watched.look()
    watched.wait(2 * HOUR, step=10 * MINUTE)
    assert watched.incidents() == [("delivery_failing", "resolved")]


@on("sqlite")
def test_an_incident_that_was_closed_before_a_step_back_opens_again_on_a_new_failure(watched):
    body = watched.fail()
    watched.site.admin.act("/alerts/1/close", reason="Mended")
    set_back(watched)
    watched.look()
    watched.site.post(body, "rolled")
    watched.wait(6 * MINUTE)
    assert [state for _, state in watched.incidents()] == ["resolved", "open"]


@on("sqlite")
def test_a_clock_that_starts_years_behind_and_is_put_right_costs_nothing_that_is_held(watched):
    watched.fail()
    before = watched.site.items("rejections")
    set_back(watched, seconds=10**9)
    watched.look()
    watched.wait(10**9, jobs=["expired rejections"])
    assert watched.site.items("rejections") == before


def test_a_forwarding_retry_does_not_wait_out_a_step_back(watched, listen):
    site, destination = watched.site, listen()
    site.admin.act("/forwarding/new", name="app", url=destination.url, environments="Live")
    destination.status = 500
    site.deliver(*(event() for _ in range(6)))
    site.tick("forwarding")
    destination.status = 200
    set_back(watched)
    watched.wait(30, step=5, jobs=["forwarding"])
    assert len(destination.accepted) == 6


@on("sqlite")
def test_a_hold_on_the_api_keeps_its_length_over_a_step_back(watch):
    watched = watch(reconciling=True, hourly_limit=1)
    watched.account.add_old_documents(3)
    watched.look("reconciliation")
    calls, began = len(watched.boldsign.calls()), now()
    [(until,)] = watched.site.sql("SELECT value FROM counters WHERE name = 'api.hold_until'")
    hold = until // 10**6 - int(began.timestamp())
    assert hold > 5 * MINUTE
    set_back(watched)
    watched.look()
    watched.wait(hold - MINUTE, jobs=["reconciliation"])
    assert len(watched.boldsign.calls()) == calls
    watched.wait(20 * MINUTE, jobs=["reconciliation"])
    assert len(watched.boldsign.calls()) > calls
