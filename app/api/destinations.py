from datetime import UTC, datetime

from pydantic import BaseModel, Field

from app.api import schemas
from app.api.base import route
from app.core.rules.paging import page_of_list
from app.core.rules.roles import Role
from app.forwarding import destinations, queuing, status


class NewDestination(BaseModel):
    name: str
    url: str = Field(description="When changing a destination, blank keeps the old one")
    webhooks: list[str] = Field([], description="Names. Empty for all.")
    environments: list[str] = ["Live"]
    types: list[str] = Field([], description="Empty for all")
    headers: dict[str, str] | None = Field(
        None, description="Null keeps the stored ones, unless the scheme, host or port changes. {} removes them."
    )
    secret: str = Field("", description="Blank to sign with the secret that verified each event")
    timeout_seconds: int = 10
    per_second: int | None = None
    retry_days: int = 14
    paused: bool = False


class Destination(BaseModel):
    id: int
    name: str
    url: str = Field(description="Scheme and host alone")
    state: str = Field(description="forwarding, failing or paused")
    backlog: int
    failed: int


class DestinationList(BaseModel):
    items: list[Destination]
    next_cursor: str | None


class ReplayRequest(BaseModel):
    """One event, a range of arrival times, or, with neither, all that failed."""

    event_id: str = ""
    since: str = ""
    until: str = ""
    confirm: bool = Field(False, description="Without this, the events are only counted")


class ReplayCount(BaseModel):
    events: int
    queued: bool


@route("/destinations", Role.VIEWER, DestinationList)
def list_destinations(query: schemas.ListQuery) -> DestinationList:
    """List destinations."""
    page = page_of_list(status.of_all(), lambda one: one.destination.id, cursor=query.cursor, limit=query.limit)
    return DestinationList(items=list(map(_described, page.items)), next_cursor=page.next_cursor)


@route("/destinations", Role.ADMIN, Destination, method="POST", status=201)
def add_destination(json: NewDestination) -> tuple[Destination, int]:
    """Add a destination. Needs the admin role."""
    return _saved(json, None), 201


@route("/destinations/<int:destination_id>", Role.ADMIN, Destination, method="PUT")
def change_destination(destination_id: int, json: NewDestination) -> Destination:
    """Change, pause or resume a destination. Needs the admin role."""
    return _saved(json, destination_id)


@route("/destinations/<int:destination_id>", Role.ADMIN, method="DELETE", status=204)
def remove_destination(destination_id: int) -> tuple[str, int]:
    """Remove a destination and its queue. Needs the admin role."""
    destinations.remove(destination_id)
    return "", 204


@route("/destinations/<int:destination_id>/replay", Role.ADMIN, ReplayCount, method="POST")
def replay(destination_id: int, json: ReplayRequest) -> ReplayCount:
    """Count events, or queue them again. Needs the admin role."""
    what = queuing.Replay(json.event_id, json.since, json.until)
    if json.confirm:
        return ReplayCount(events=queuing.replay(destination_id, what, now=datetime.now(UTC)), queued=True)
    return ReplayCount(events=queuing.count(destination_id, what), queued=False)


def _saved(given: NewDestination, destination_id: int | None) -> Destination:
    headers = None if given.headers is None else [f"{name}: {value}" for name, value in given.headers.items()]
    draft = destinations.Draft(**given.model_dump(exclude={"headers", "paused"}), headers=headers)
    saved_id = destinations.save(draft, destination_id=destination_id).id
    destinations.set_paused(saved_id, paused=given.paused)
    return _described(status.of(destinations.get(saved_id)))


def _described(report: status.Report) -> Destination:
    one = report.destination
    return Destination(
        id=one.id, name=one.name, url=one.shown_url, state=report.state, backlog=report.backlog, failed=report.failed
    )
