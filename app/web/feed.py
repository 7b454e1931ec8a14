"""The live event feed: the front page, and the poll that adds rows to it."""

from typing import Any

from flask import Blueprint, render_template
from flask.typing import ResponseReturnValue
from htmx_flask import make_response
from werkzeug import Response

from app.alerting import webhook_health
from app.boldsign.event_types import GROUP_LABELS, event_type
from app.core.rules.roles import Role
from app.documents import feed
from app.events.rules.filters import EventFilter
from app.web import query_args
from app.web.access import requires
from app.web.fragment_cache import cached_fragment
from app.web.overview import overview_context
from app.web.responses import no_content

blueprint = Blueprint("feed", __name__)

PAGE_SIZE = 50
# The most rows that a browser tab keeps. The "Older" link leads to the rest.
MAX_ROWS = 200
_BURST_SIZE = 20


@blueprint.get("/")
@requires(Role.VIEWER)
def page() -> str:
    webhooks = webhook_health.of_webhooks()
    return render_template(
        "feed/page.html",
        webhooks=webhooks,
        webhook_options=[(one.webhook.id, one.webhook.name) for one in webhooks],
        groups=GROUP_LABELS,
        types=[(name, event_type(name).label) for name in feed.known_types()],
        **_rows(requested_filter(), PAGE_SIZE),
        **({} if query_args.text("cursor") else overview_context()),
    )


@blueprint.get("/feed")
@requires(Role.VIEWER)
def poll() -> ResponseReturnValue:
    after, position = query_args.number("after") or 0, feed.feed_position()
    if position == after:
        return no_content()
    filters = requested_filter()
    if position < after or query_args.text("showing") != _view_key(filters):
        # Adding rows would leave a gap, or add them to the wrong list.
        return _redraw(filters)
    # Caching during a burst moves all tabs at one cursor to the same next cursor, so they keep sharing renders.
    seconds = 1 if position - after > _BURST_SIZE else 0
    return cached_fragment(lambda: _new_rows(filters, after, position), seconds=seconds) or _redraw(filters)


def _new_rows(filters: EventFilter, after: int, position: int) -> str:
    """Renders the events after `after`, or returns an empty string if there are more than `MAX_ROWS`."""
    new = feed.list_events(filters, cursor=str(position + 1), above=after, limit=MAX_ROWS)
    if new.next_cursor:
        return ""
    lines = feed.lines_for(new.items)
    return render_template("feed/_rows.html", lines=lines, position=position, showing=_view_key(filters), fresh=True)


def _redraw(filters: EventFilter) -> Response:
    html = cached_fragment(lambda: render_template("feed/_feed.html", **_rows(filters, MAX_ROWS)), seconds=1)
    response: Response = make_response(html, retarget="#feed")
    return response


def requested_filter() -> EventFilter:
    return query_args.filters(EventFilter, environment=query_args.environment(feed.environments_with_events))


def _view_key(filters: EventFilter) -> str:
    """Identifies the environment shown and those with events, so that a poll redraws the feed when either changes."""
    return f"{filters.environment or ''}.{'.'.join(sorted(feed.environments_with_events()))}"


def _rows(filters: EventFilter, limit: int) -> dict[str, Any]:
    position = feed.feed_position()
    older = query_args.text("cursor")
    found = feed.list_events(filters, cursor=older or str(position + 1), limit=limit)
    return {
        "lines": feed.lines_for(found.items),
        "next_cursor": found.next_cursor,
        "position": position,
        "is_live": not older,
        "filters": filters,
        "showing": _view_key(filters),
        "environments": feed.environments_with_events(),
        "max_rows": MAX_ROWS,
    }
