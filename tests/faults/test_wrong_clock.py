"""Nothing is deleted or given up on the word of a clock that has just jumped, or because signwatch was down."""

from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.core.rules.clock import LONGEST_BELIEVED_STEP, PROBATION, start_of_uptime, suspect_step_at
from tests.support.bodies import event
from tests.support.marks import on
from tests.support.site import now

DAY, YEAR = timedelta(days=1), timedelta(days=365)
DELETING = ("forwarding", "notifications", "retention", "expired rejections", "old attempts")
KEEPING = {"SIGNWATCH_KEEP_BODIES_DAYS": "30", "SIGNWATCH_KEEP_DOCUMENTS_DAYS": "90"}


@pytest.fixture
def destination(listen):
    listener = listen()
    listener.status = 500
    return listener


def fill(site, destination, **options):
    """One finished document, one held delivery, and one event that a failing destination is owed."""
    at = int(now().timestamp())
    site.deliver(event("Completed", at=at, createdDate=at, documentId="done"))
    site.client.post(
        "/api/v1/destinations", json={"name": "app", "url": destination.url, **options}, headers=site.bearer()
    )
    site.deliver(event(at=at))
    site.post(event(documentId="held"), "rolled")
    site.tick(*DELETING)


def kept(site):
    """Bodies, rejections, and events that wait to be forwarded."""
    tables = ("events WHERE length(packed_body) > 0", "rejections", "outbox WHERE finished_at IS NULL")
    return [site.sql(f"SELECT count(*) FROM {table}")[0][0] for table in tables]


@pytest.mark.parametrize("restarts", [False, True])
def test_a_clock_that_reads_a_year_ahead_for_a_while_costs_nothing(clock, open_site, destination, restarts):
    fill(site := open_site(**KEEPING), destination)
    began = now()
    for ahead in (YEAR, YEAR + timedelta(seconds=70), YEAR + timedelta(hours=23)):
        clock.move_to(began + ahead)
        site = open_site(**KEEPING) if restarts else site
        site.tick(*DELETING, "incidents", *DELETING)
        assert kept(site) == [2, 1, 1]
    assert "nothing is deleted or given up" in site.admin.text("/settings/retention")
    assert len(site.sql("SELECT id FROM forward_attempts")) == 4, "retries follow the clock"

    clock.move_to(began + timedelta(minutes=5))
    destination.status = 200
    site.tick("incidents", *DELETING)
    clock.shift(timedelta(hours=2))
    site.tick(*DELETING)
    assert (kept(site), len(destination.accepted)) == ([2, 1, 0], 1)
    # The admin's cookie is dated a year ahead.
    site.admin.log_in("admin@example.com")
    assert "nothing is deleted" not in site.admin.text("/settings/retention")
    assert site.sql("SELECT ended_at - began_at FROM downtimes") == [(2 * 3600 * 10**6,)]


def test_a_large_step_is_believed_once_it_has_held_for_a_day(clock, open_site, destination):
    fill(site := open_site(**KEEPING), destination)
    for step, left in ((YEAR, [2, 1, 1]), (DAY, [1, 0, 1]), (13 * DAY, [0, 0, 0])):
        clock.shift(step)
        site.tick(*DELETING)
        assert kept(site) == left


@on("sqlite")
def test_a_step_of_14_days_is_believed_at_once(clock, open_site, destination):
    fill(site := open_site(SIGNWATCH_KEEP_BODIES_DAYS="7"), destination, retry_days=7)
    clock.shift(14 * DAY)
    site.tick(*DELETING)
    assert kept(site) == [0, 1, 0]


@pytest.mark.parametrize("down_for", [10 * DAY, 40 * DAY])
def test_downtime_does_not_count_against_the_retry_period(clock, open_site, destination, down_for):
    fill(open_site(), destination, retry_days=3)
    clock.shift(down_for)
    site = open_site()
    for waiting in (1, 1, 1, 0):
        site.tick("forwarding")
        assert kept(site)[2] == waiting
        clock.shift(DAY)


@on("sqlite")
def test_a_body_that_came_while_the_clock_was_behind_is_not_taken_for_old(clock, open_site):
    site, began = open_site(**KEEPING), now()
    clock.shift(-YEAR)
    site.tick("incidents")
    site.deliver(event(at=int(began.timestamp())))
    for days in (0, 2):
        clock.move_to(began + days * DAY)
        site.tick("retention")
    assert kept(site)[0] == 1


@given(st.lists(st.timedeltas(-2 * YEAR, 2 * YEAR) | st.timedeltas(timedelta(0), DAY), max_size=12))
def test_the_trusted_time_leaps_only_after_a_day_on_probation(steps):
    trusted = seen_at = datetime(2027, 1, 1, tzinfo=UTC)
    suspect, doubted = None, []
    for step in steps:
        suspect, seen_at = suspect_step_at(seen_at + step, last_seen_at=seen_at, suspect=suspect), seen_at + step
        if suspect:
            assert seen_at - trusted > LONGEST_BELIEVED_STEP
            doubted.append(seen_at)
        else:
            had_held = any(seen_at - earlier >= PROBATION for earlier in doubted)
            assert seen_at - trusted <= LONGEST_BELIEVED_STEP or had_held
            trusted, doubted = seen_at, []


@given(st.lists(st.booleans(), min_size=1, max_size=60), st.integers(1, 20))
def test_uptime_is_counted_without_its_gaps(was_up, days):
    end = datetime(2027, 1, 1, tzinfo=UTC)
    downtimes = [(end - (ago + 1) * DAY, end - ago * DAY) for ago, is_up in enumerate(was_up) if not is_up]
    covered = (end - start_of_uptime(days * DAY, downtimes, now=end)).days
    assert sum([*was_up, *[True] * days][:covered]) == days
