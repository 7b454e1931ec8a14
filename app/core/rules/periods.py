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
    try:
        if parts := re.fullmatch(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)", text):
            return start_of(date(*map(int, parts.groups())) + timedelta(days=is_end), zone)
        moment = datetime.fromisoformat(text)
        return moment.replace(tzinfo=moment.tzinfo or zone).astimezone(UTC)
    except (ValueError, OverflowError):
        raise InputError(f"Write the date “{text[:40]}” with the year first, as in 2026-03-31.") from None


def from_unix_time(seconds: int | None) -> datetime | None:
    return datetime.fromtimestamp(seconds, UTC) if seconds else None
