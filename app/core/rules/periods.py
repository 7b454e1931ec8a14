"""Days and hours in a time zone, where a day can have 23 or 25 hours."""

import re
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from enum import StrEnum

from app.errors import InputError


class Period(StrEnum):
    DAY = "24h"
    WEEK = "7d"
    MONTH = "30d"


PERIOD_LABELS = {Period.DAY: "24 hours", Period.WEEK: "7 days", Period.MONTH: "30 days"}
# Clear of the ends of `datetime`, where adding a day or changing the time zone overflows.
_FIRST_YEAR, _LAST_YEAR = 1000, 9998


def start_of(day: date, zone: tzinfo | None) -> datetime:
    return datetime.combine(day, time(), zone).astimezone(UTC)


def bucket_edges(period: Period, now: datetime) -> list[datetime]:
    """The bounds of the period's hours or days in the zone of `now`, up to the end of the current one."""
    if period is Period.DAY:
        hour = now.replace(minute=0, second=0, microsecond=0).astimezone(UTC)
        return [hour + timedelta(hours=step) for step in range(-23, 2)]
    days = 7 if period is Period.WEEK else 30
    return [start_of(now.date() + timedelta(days=step), now.tzinfo) for step in range(1 - days, 2)]


def parse_date_bound(typed: str, zone: tzinfo, *, is_end: bool) -> datetime | None:
    """A date without a time covers the whole day, so as an end bound it means the following midnight."""
    if not (text := typed.strip()):
        return None
    parts = re.fullmatch(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)", text)
    try:
        moment = datetime.combine(date(*map(int, parts.groups())), time()) if parts else datetime.fromisoformat(text)
    except ValueError:
        raise InputError(f"Write the date “{text[:40]}” with the year first, as in 2026-03-31.") from None
    if not _FIRST_YEAR <= moment.year <= _LAST_YEAR:
        raise InputError(f"The date “{text[:40]}” is out of range. Use a year from {_FIRST_YEAR} to {_LAST_YEAR}.")
    if parts:
        return start_of(moment.date() + timedelta(days=is_end), zone)
    return moment.replace(tzinfo=moment.tzinfo or zone).astimezone(UTC)


def from_unix_time(seconds: int | None) -> datetime | None:
    return datetime.fromtimestamp(seconds, UTC) if seconds else None
