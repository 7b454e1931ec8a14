from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

LONGEST_WAIT = 24 * 3600


def seconds_to_wait(header: str, *, default: float) -> float:
    """A Retry-After header holds either seconds or a date."""
    try:
        seconds = (
            float(header) if header.isdecimal() else (parsedate_to_datetime(header) - datetime.now(UTC)).total_seconds()
        )
    except (ValueError, TypeError):
        return default
    return min(max(seconds, 1), LONGEST_WAIT)
