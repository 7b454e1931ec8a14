"""Reads single JSON values. A value of an unexpected type reads as absent; nothing here raises."""

import re
from datetime import UTC, datetime
from typing import Any

MAX_TEXT = 2000
MAX_NAME = 200
MAX_ITEMS = 1000

# PostgreSQL refuses NUL, and no database takes half a surrogate pair.
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_YEAR_3000 = 32_503_680_000

Json = dict[str, Any]


def text(value: object, limit: int = MAX_TEXT) -> str:
    if not value or not isinstance(value, str):
        return ""
    value = value.strip()[:limit]
    return value if value.isprintable() else _UNSTORABLE.sub("\ufffd", value)


def identifier(value: object) -> str:
    """Rejects a bad id instead of truncating or repairing it, which could make two ids collide."""
    if isinstance(value, str) and len(value) <= MAX_NAME and value.isprintable():
        return value.strip()
    return ""


def seconds(value: object) -> int | None:
    """Unix seconds from a number or a string: BoldSign's samples use seconds, but its schema says ISO 8601."""
    if isinstance(value, str):
        try:
            value = int(value) if value.isdecimal() else _iso_seconds(value)
        except (ValueError, OverflowError):
            return None
    if isinstance(value, (int, float)) and not isinstance(value, bool) and 0 < value < _YEAR_3000:
        return int(value)
    return None


def _iso_seconds(value: str) -> float:
    moment = datetime.fromisoformat(value)
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def count(value: object) -> int:
    return value if type(value) is int and 0 < value < 2**31 else 0


def mapping(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def mappings(value: object) -> list[Json]:
    return [item for item in value[:MAX_ITEMS] if isinstance(item, dict)] if isinstance(value, list) else []


def texts(value: object) -> tuple[str, ...]:
    return tuple(filter(None, map(text, value[:MAX_ITEMS]))) if isinstance(value, list) else ()
