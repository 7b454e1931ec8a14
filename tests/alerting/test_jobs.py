"""A job or a check that breaks, or a backlog that stops, is an incident that names it."""

from app.alerting import checks
from app.jobs import Jobs
from app.simulator.clock import MINUTE
from tests.support.bodies import event
from tests.support.marks import on
from tests.support.receiver import Receiver


def titles(watched):
    return [message["title"] for message in watched.listener.messages]


def pass_minutes(watched, minutes, *jobs):
    """As the scheduler would run them: a job that raises is recorded."""
    for _ in range(2 * minutes):
        watched.boldsign.advance(30)
        for job in jobs:
            Jobs(watched.site.app).run(job)
        watched.site.tick("incidents", "notifications", "heartbeat")


def test_a_check_that_raises_stops_the_heartbeat_and_no_other_check(watch, listen, monkeypatch):
    switch = listen()
    watched = watch(settings={"SIGNWATCH_HEARTBEAT_URL": switch.url})
    with monkeypatch.context() as patch:
        patch.setattr(checks, "free_disk_bytes", lambda: 1 / 0)
        watched.fail(minutes=0)
        pass_minutes(watched, 6)
    assert titles(watched) == [
        "Warning: A background job is failing: disk check",
        "Warning: Deliveries are failing: webhook “default”",
    ]
    assert switch.accepted == []
    pass_minutes(watched, 3)
    assert titles(watched)[2:] == ["Resolved: A background job is failing: disk check"]
    assert switch.accepted


def test_a_job_that_keeps_failing_is_named_and_one_failure_is_not(watched):
    site = watched.site
    site.post(event())
    site.sql("ALTER TABLE event_facts RENAME TO damaged")
    Jobs(site.app).run("timelines")
    site.sql("ALTER TABLE damaged RENAME TO event_facts")
    pass_minutes(watched, 6, "timelines")
    assert titles(watched) == []
    site.post(event())
    site.sql("ALTER TABLE event_facts RENAME TO damaged")
    pass_minutes(watched, 5, "timelines")
    site.sql("ALTER TABLE damaged RENAME TO event_facts")
    pass_minutes(watched, 3, "timelines")
    assert titles(watched) == [f"{level}: A background job is failing: timelines" for level in ("Warning", "Resolved")]


@on("sqlite")
def test_a_backlog_that_does_not_move_is_reported_with_no_error_and_outlasts_a_restart(watched, open_site):
    watched.site.post(event())
    pass_minutes(watched, 5)
    watched.site = open_site(SIGNWATCH_NOTIFY_URLS=watched.listener.channel)
    pass_minutes(watched, 1)
    assert titles(watched) == ["Warning: A background job is failing: timelines"]
    pass_minutes(watched, 1, "timelines")
    assert watched.listener.levels == ["Warning", "Resolved"]


def test_a_damaged_body_that_stops_a_destinations_queue_is_reported(watched):
    site = watched.site
    with Receiver() as receiver:
        site.client.post("/api/v1/destinations", json={"name": "app", "url": receiver.url}, headers=site.bearer())
        site.deliver(event())
        site.sql("UPDATE events SET packed_body = :damaged", damaged=b"damaged")
        watched.wait(6 * MINUTE, step=30, jobs=["forwarding"])
    assert titles(watched) == ["Warning: A background job is failing: forwarding"]
