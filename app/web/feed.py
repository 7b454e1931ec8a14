"""The live feed."""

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
# A tab keeps no more rows than this. The rest are a click on "Older" away.
MAX_ROWS = 200
_A_RUSH = 20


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
    if position < after or query_args.text("showing") != _view_of(filters):
        # Adding rows would leave a gap, or add them to the wrong list.
        return _redrawn(filters)
    # In a rush, tabs at one cursor all move to the same next one, and so go on sharing.
    seconds = 1 if position - after > _A_RUSH else 0
    return cached_fragment(lambda: _news(filters, after, position), seconds=seconds) or _redrawn(filters)


def _news(filters: EventFilter, after: int, position: int) -> str:
    """Empty if there is more than a tab keeps."""
    new = feed.list_events(filters, cursor=str(position + 1), above=after, limit=MAX_ROWS)
    if new.next_cursor:
        return ""
    lines = feed.lines_for(new.items)
    return render_template("feed/_rows.html", lines=lines, position=position, showing=_view_of(filters), fresh=True)


def _redrawn(filters: EventFilter) -> Response:
    whole = cached_fragment(lambda: render_template("feed/_feed.html", **_rows(filters, MAX_ROWS)), seconds=1)
    response: Response = make_response(whole, retarget="#feed")
    return response


def requested_filter() -> EventFilter:
    return query_args.filters(EventFilter, environment=query_args.environment(feed.environments_with_events))


def _view_of(filters: EventFilter) -> str:
    """The default environment, and the note about the other one, change as the first events arrive."""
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
        "showing": _view_of(filters),
        "environments": feed.environments_with_events(),
        "max_rows": MAX_ROWS,
    }
