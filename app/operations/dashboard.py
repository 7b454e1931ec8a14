"""Statistics shown above the event feed and on the wall display."""

from bisect import bisect_right
from collections import Counter
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from statistics import mean, median
from typing import NamedTuple

from app.alerting.store.failures import failures_since
from app.boldsign.facts import Environment
from app.core import time_zone
from app.core.rules.periods import Period, bucket_edges, start_of
from app.core.store.downtimes import downtime_since
from app.core.store.transactions import reader
from app.documents.rules.milestones import COUNTED, Attention, Milestone
from app.documents.store.lists import count_needing_attention, seconds_to_complete
from app.documents.store.rollups import SLOT, totals

MEDIAN_OF_LATEST = 1000
ATTENTION_COUNTED = 1000
_USUAL_WEEKS = 4


class Figure(NamedTuple):
    milestone: Milestone
    today: int
    # The mean count by this time of day on the same weekday of recent weeks. None without such history.
    usual: int | None


class Bar(NamedTuple):
    start: datetime
    end: datetime
    counts: Counter[str]
    had_failures: bool
    had_downtime: bool


class Activity(NamedTuple):
    bars: list[Bar]
    funnel: Counter[str]
    median_to_complete: timedelta | None
    completions_measured: int


def today(environment: Environment) -> list[Figure]:
    now = time_zone.now()
    earlier = [now - timedelta(weeks=weeks) for weeks in range(1, _USUAL_WEEKS + 1)]
    whole_day = (start_of(now.date(), now.tzinfo), start_of(now.date() + timedelta(days=1), now.tzinfo))
    [current] = totals(reader(), environment, [whole_day])
    so_far = totals(reader(), environment, [(start_of(then.date(), now.tzinfo), then + SLOT) for then in earlier])
    weeks = totals(reader(), environment, [(then - timedelta(weeks=1), then + SLOT) for then in earlier])
    # Weeks with no activity at all are taken to predate the stored history, and are left out of the mean.
    known = [counts for counts, week in zip(so_far, weeks, strict=True) if week.total()]
    return [
        Figure(one, current[one], round(mean(counts[one] for counts in known)) if known else None) for one in COUNTED
    ]


def activity(environment: Environment, period: Period) -> Activity:
    now = time_zone.now()
    bounds = bucket_edges(period, now)
    ranges = list(pairwise(bounds))
    failed = _overlapping_buckets(bounds, failures_since(reader(), environment, bounds[0]))
    down = _overlapping_buckets(bounds, downtime_since(reader(), bounds[0]))
    counts = totals(reader(), environment, ranges)
    bars = [
        Bar(start.astimezone(now.tzinfo), end.astimezone(now.tzinfo), counts[index], index in failed, index in down)
        for index, (start, end) in enumerate(ranges)
    ]
    times = seconds_to_complete(reader(), environment, bounds[0], limit=MEDIAN_OF_LATEST)
    middle = timedelta(seconds=median(times)) if times else None
    return Activity(bars, sum(counts, Counter[str]()), middle, len(times))


def attention(environment: Environment) -> dict[Attention, int]:
    now = datetime.now(UTC)
    return {
        reason: count_needing_attention(reader(), environment, reason, now, up_to=ATTENTION_COUNTED + 1)
        for reason in Attention
    }


def _overlapping_buckets(bounds: list[datetime], spans: list[tuple[datetime, datetime]]) -> set[int]:
    return {
        index for start, end in spans for index in range(bisect_right(bounds, start) - 1, bisect_right(bounds, end))
    }
