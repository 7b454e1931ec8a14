"""Small pieces of English that pages, messages and commands share."""

import re
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta

_EXACT_UTC = re.compile(r"([A-Z][a-z]{2} [0-9]{1,2} [A-Z][a-z]{2} [0-9]{4}, [0-9]{2}:[0-9]{2} UTC)")
_UNITS = (("day", 86400), ("hour", 3600), ("minute", 60), ("second", 1))
_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth")


def plural(number: int, one: str, many: str | None = None) -> str:
    return f"{number:,} {one if number == 1 else many or one + 's'}"


def documents_and_bodies(documents: int, bodies: int) -> str:
    return f"{plural(documents, 'document')} and {plural(bodies, 'raw body', 'raw bodies')}"


def ordinal(number: int) -> str:
    if number <= len(_ORDINALS):
        return _ORDINALS[number - 1]
    suffix = "th" if number % 100 in (11, 12, 13) else {1: "st", 2: "nd", 3: "rd"}.get(number % 10, "th")
    return f"{number}{suffix}"


def listed(names: Sequence[str], most: int = 3) -> str:
    if len(names) > most:
        names = [*names[: most - 1], f"{len(names) - most + 1:,} others"]
    return " and ".join(filter(None, (", ".join(names[:-1]), *names[-1:])))


def duration(span: timedelta) -> str:
    """Rounded down to its largest unit, so that a time left is never overstated."""
    seconds = abs(int(span.total_seconds()))
    unit, size = next((pair for pair in _UNITS if seconds >= pair[1]), _UNITS[-1])
    return plural(seconds // size, unit)


def relative(moment: datetime, now: datetime) -> str:
    if abs(moment - now) < timedelta(minutes=1):
        return "just now"
    if (years := (now - moment).days // 365) >= 2:
        return f"{years} years ago"
    return f"{duration(now - moment)} ago" if moment < now else f"in {duration(moment - now)}"


def spoken_day(moment: datetime, now: datetime) -> str:
    """The day as one would say it aloud, in the time zone of `now`."""
    day = moment.astimezone(now.tzinfo).date()
    days_ago = (now.date() - day).days
    if days_ago in (0, 1):
        return "yesterday" if days_ago else "today"
    if 1 < days_ago < 7:
        return f"on {day:%A}"
    return f"on {day.day} {day:%B}" + ("" if day.year == now.year else f" {day.year}")


def exact(moment: datetime) -> str:
    return f"{moment:%a} {moment.day} {moment:%b %Y, %H:%M %Z}"


def split_at_times(text: str) -> Iterator[str | datetime]:
    """The pieces of a sentence, with each UTC time that `exact` wrote read back."""
    for part in _EXACT_UTC.split(text):
        try:
            yield datetime.strptime(part, "%a %d %b %Y, %H:%M UTC").replace(tzinfo=UTC)
        except ValueError:
            yield part


def markdown_text(text: str) -> str:
    """Escapes only what could start a link, emphasis, code or a tag, since not every reader hides a backslash."""
    return re.sub(r"[\\`*_\[\]]", r"\\\g<0>", text).replace("<", "&lt;")
