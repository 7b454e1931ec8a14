"""The live event feed: the front page, and the poll that adds rows to it."""

from typing import Any, NamedTuple

from flask import Blueprint, render_template
from flask.typing import ResponseReturnValue

from app.alerting import webhook_health
from app.boldsign.event_types import GROUP_LABELS, event_type
from app.core.rules.paging import parse_cursor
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


class _Seen(NamedTuple):
    """How far a tab's feed has got. It goes to the tab in the URL of the next poll."""

    event: int
    # Counts only under a webhook filter, where a delivery can add an event that another webhook brought earlier.
    delivery: int
    # Which environments have events decides the default one, and the words above the list.
    environments: int

    def __str__(self) -> str:
        return "_".join(map(str, self))


@blueprint.get("/")
@requires(Role.VIEWER)
def page() -> str:
    filters, webhooks = requested_filter(), webhook_health.of_webhooks()
    return render_template(
        "feed/page.html",
        webhooks=webhooks,
        webhook_options=[(one.webhook.id, one.webhook.name) for one in webhooks],
        groups=GROUP_LABELS,
        types=[(name, event_type(name).label) for name in feed.known_types()],
        **_rows(filters, _latest(), PAGE_SIZE),
        **({} if query_args.text("cursor") else overview_context()),
    )


@blueprint.get("/feed/rows")
@requires(Role.VIEWER)
def poll() -> ResponseReturnValue:
    seen = _Seen(*parse_cursor(query_args.text("seen"), parts=3))
    # Every open tab asks each second, so the usual answer reads as little as it can.
    if (seen.event, seen.delivery) == _positions():
        return no_content()
    filters, latest = requested_filter(), _latest()
    # Caching during a burst moves all tabs at one cursor to the same next cursor, so they keep sharing renders.
    seconds = 1 if latest.event - seen.event > _BURST_SIZE else 0
    return cached_fragment(lambda: _news(filters, seen, latest), seconds=seconds)


def requested_filter() -> EventFilter:
    return query_args.filters(EventFilter, environment=query_args.environment(feed.environments_with_events))


def _positions() -> tuple[int, int]:
    return feed.feed_position(), feed.delivery_position() if query_args.text("webhook") else 0


def _latest() -> _Seen:
    return _Seen(*_positions(), len(feed.environments_with_events()))


def _news(filters: EventFilter, seen: _Seen, latest: _Seen) -> str:
    """The rows to put on top, or the whole feed where that would leave a gap or add to the wrong list."""
    if _only_grew_at_the_top(filters, seen, latest):
        new = feed.list_events(filters, cursor=str(latest.event + 1), above=seen.event, limit=MAX_ROWS)
        if not new.next_cursor:
            return render_template("feed/_news.html", lines=feed.lines_for(new.items), seen=latest)
    return render_template("feed/_feed.html", **_rows(filters, latest, MAX_ROWS))


def _only_grew_at_the_top(filters: EventFilter, seen: _Seen, latest: _Seen) -> bool:
    # A restore from backup takes the positions back.
    if latest.event < seen.event or latest.delivery < seen.delivery or latest.environments != seen.environments:
        return False
    return not (filters.webhook and feed.may_have_gained(filters, up_to=seen.event, after_delivery=seen.delivery))


def _rows(filters: EventFilter, latest: _Seen, limit: int) -> dict[str, Any]:
    older = query_args.text("cursor")
    found = feed.list_events(filters, cursor=older or str(latest.event + 1), limit=limit)
    return {
        "lines": feed.lines_for(found.items),
        "next_cursor": found.next_cursor,
        "seen": latest,
        "is_live": not older,
        "filters": filters,
        "environments": feed.environments_with_events(),
        "max_rows": MAX_ROWS,
    }
