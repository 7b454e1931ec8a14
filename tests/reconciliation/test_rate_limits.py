from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.boldsign.facts import Environment
from app.reconciliation.rules.rate_limits import HOUR, read_rate_limit

NOW = datetime(2024, 7, 6, 9, 20, tzinfo=UTC)


def minutes_held(limit, remaining, reset, environment=Environment.LIVE, prefix="X-Rate-Limit"):
    headers = {f"{prefix}-Limit": limit, f"{prefix}-Remaining": remaining, f"{prefix}-Reset": reset}
    until = read_rate_limit(headers).hold_until(environment, NOW)
    return until and (until - NOW) / timedelta(minutes=1)


@pytest.mark.parametrize("prefix", ["X-Rate-Limit", "X-RateLimit"])
@pytest.mark.parametrize(
    ("limit", "remaining", "reset", "environment", "minutes"),
    [
        ("1h", "46", "2024-07-06T10:00:00.0000000Z", Environment.TEST, None),
        ("1h", "4", "2024-07-06T10:00:00.0000000Z", Environment.TEST, 40),
        ("1h", "200", "", Environment.LIVE, None),
        ("1h", "199", "", Environment.LIVE, 15),
        ("10000", "999", "1720260000", Environment.LIVE, 40),
        ("500", "199", "1720260000", Environment.LIVE, None),
        ("1h", "0", "2024-07-06T09:00:00Z", Environment.LIVE, 15),
        ("1h", "0", "2025-07-06T10:00:00Z", Environment.LIVE, 15),
    ],
)
def test_the_last_tenth_is_left_alone_until_the_reset(prefix, limit, remaining, reset, environment, minutes):
    assert minutes_held(limit, remaining, reset, environment, prefix) == minutes


values = st.text() | st.integers(0, 10**12).map(str) | st.datetimes().map(datetime.isoformat)


@given(values, values | st.just("0"), values)
def test_no_header_pauses_calls_for_over_an_hour(limit, remaining, reset):
    minutes = minutes_held(limit, remaining, reset)
    assert minutes is None or timedelta(0) < timedelta(minutes=minutes) <= HOUR
