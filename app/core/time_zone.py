"""The configured time zone, which sets day boundaries in the overview and in summaries."""

from contextlib import suppress
from datetime import datetime
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from app.core import saved_settings
from app.errors import InputError

OPTION = "signwatch_time_zone"


@cache
def names() -> dict[str, str]:
    return {name.casefold(): name for name in sorted(available_timezones())}


def current() -> ZoneInfo:
    """Falls back to UTC if the setting is invalid; `problem` reports that."""
    with suppress(InputError):
        return _zone(saved_settings.value(OPTION))
    return ZoneInfo("UTC")


def now() -> datetime:
    return datetime.now(current())


def problem() -> str:
    try:
        _zone(saved_settings.value(OPTION))
    except InputError as error:
        return f"{error} Days follow UTC until SIGNWATCH_TIME_ZONE is fixed."
    return ""


def save(typed: str) -> None:
    zone = _zone(typed).key
    # UTC is what applies while nothing is saved.
    text = "" if zone == "UTC" and not saved_settings.value(OPTION) else zone
    saved_settings.save({OPTION: text}, unchanged=f"Nothing changed: days already follow {zone}.")


def _zone(typed: str) -> ZoneInfo:
    if not typed.strip():
        return ZoneInfo("UTC")
    if name := names().get(typed.strip().replace(" ", "_").casefold()):
        return ZoneInfo(name)
    raise InputError(f"“{typed[:60]}” is not a time zone. Use a name such as Europe/London.")
