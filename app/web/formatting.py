"""Filters and helpers for templates."""

import json
import zlib
from datetime import UTC, datetime, time, timedelta, tzinfo
from functools import cache
from urllib.parse import quote, urlencode

from flask import Flask, request, url_for
from markupsafe import Markup

from app import paths
from app.boldsign.event_types import event_type
from app.boldsign.payload import parse_json
from app.boldsign.statuses import status_style
from app.core.context import settings
from app.core.rules import wording
from app.documents.rules.sentences import sentence_for
from app.receiving.rules.remedies import explain
from app.web.responses import public_url

_MAX_SHOWN = 200_000


def init_app(app: Flask) -> None:
    app.jinja_env.trim_blocks = app.jinja_env.lstrip_blocks = True
    app.jinja_env.filters.update(
        ago=ago,
        clock=clock,
        duration=duration,
        plural=wording.plural,
        readable=readable,
        as_text=as_text,
        sentence=sentence_for,
        with_clocks=with_clocks,
        thousands="{:,}".format,
    )
    app.jinja_env.globals.update(
        asset=asset,
        current_time=lambda: datetime.now(UTC),
        date_input=date_input,
        demo_panel=lambda: settings().signwatch_demo_panel,
        documents_and_bodies=wording.documents_and_bodies,
        event_type=event_type,
        explain=explain,
        public_url=public_url,
        status_style=status_style,
        url_with=url_with,
    )


def _as_datetime(value: datetime | int) -> datetime:
    return value if isinstance(value, datetime) else datetime.fromtimestamp(value, UTC)


def ago(value: datetime | int) -> Markup:
    """A relative <time> element. static/js/times.js keeps it current and adds the exact local time."""
    moment = _as_datetime(value)
    words = wording.relative(moment, datetime.now(UTC))
    return Markup(f'<time datetime="{moment:%Y-%m-%dT%H:%M:%SZ}" data-relative>{words}</time>')


def clock(value: datetime | int) -> Markup:
    """An absolute <time> element, which static/js/times.js rewrites in the browser's time zone."""
    moment = _as_datetime(value)
    return Markup(f'<time datetime="{moment:%Y-%m-%dT%H:%M:%SZ}">{wording.exact(moment)}</time>')


def with_clocks(text: str) -> Markup:
    """Turns the UTC times in a sentence into `clock` elements, so that a page shows one time zone."""
    return Markup().join(part if isinstance(part, str) else clock(part) for part in wording.split_at_times(text))


def date_input(bound: datetime | None, zone: tzinfo, *, is_end: bool) -> tuple[str, str]:
    """The type and value of an <input> that `parse_date_bound` reads back as `bound`."""
    if bound is None:
        return "date", ""
    local = bound.astimezone(zone).replace(tzinfo=None)
    if local.time() == time():
        return "date", (local.date() - timedelta(days=is_end)).isoformat()
    return "datetime-local", local.isoformat(timespec="seconds" if local.second else "minutes")


def duration(span: timedelta | float) -> str:
    return wording.duration(span if isinstance(span, timedelta) else timedelta(seconds=span))


def as_text(body: bytes) -> str:
    text = body[:_MAX_SHOWN].decode("utf-8", "replace").replace("\x00", "\ufffd")
    return text + "\n… (cut short here; the download is whole)" if len(body) > _MAX_SHOWN else text


def readable(body: bytes) -> str:
    """Indented JSON where that is possible, and otherwise the text as it is."""
    # Indented output grows quadratically with nesting depth, so the number of brackets is capped.
    is_small = len(body) <= _MAX_SHOWN and body.count(b"[") + body.count(b"{") <= 900
    if is_small and (payload := parse_json(body)) is not None:
        body = json.dumps(payload, indent=2, ensure_ascii=False).encode("utf-8", "backslashreplace")
    return as_text(body)


def asset(filename: str) -> str:
    return url_for("static", filename=filename, v=_checksum(filename))


@cache
def _checksum(filename: str) -> str:
    return f"{zlib.crc32((paths.STATIC / filename).read_bytes()):08x}"


def url_with(endpoint: str | None = None, /, **changes: object) -> str:
    """The URL of `endpoint` (default: this page) with the current query plus `changes`. None removes an argument."""
    query = {name: value for name, value in {**request.args, **changes}.items() if value not in (None, "")}
    path = url_for(endpoint) if endpoint else request.script_root + quote(request.path)
    return f"{path}?{urlencode(query)}" if query else path
