from contextlib import suppress

from pydantic import BaseModel, Field

from app.api import schemas
from app.api.base import route
from app.core.rules.paging import page_of_list
from app.core.rules.roles import Role
from app.errors import UnchangedError
from app.forwarding import destinations, queuing, status
from app.forwarding.rules.settings import DestinationSettings, Replay


class NewDestination(DestinationSettings):
    paused: bool = False


class Destination(BaseModel):
    id: int
    name: str
    url: str = Field(description="Scheme and host alone")
    state: str = Field(description="forwarding, failing or paused")
    backlog: int
    failed: int


class DestinationList(schemas.Paged):
    items: list[Destination]


class ReplayRequest(Replay):
    confirm: bool = Field(False, description="Without this, the events are only counted")


class ReplayCount(BaseModel):
    events: int
    queued: bool


@route("/destinations", Role.VIEWER, DestinationList)
def list_destinations(query: schemas.ListQuery) -> DestinationList:
    """List destinations."""
    page = page_of_list(status.of_all(), lambda one: one.destination.id, cursor=query.cursor, limit=query.limit)
    return DestinationList(items=list(map(_to_schema, page.items)), next_cursor=page.next_cursor)


@route("/destinations", Role.ADMIN, Destination, method="POST", status=201)
def add_destination(json: NewDestination) -> tuple[Destination, int]:
    """Add a destination. Needs the admin role."""
    return _pause_as_asked(destinations.save(json).id, json), 201


@route("/destinations/<int:destination_id>", Role.ADMIN, Destination, method="PUT")
def change_destination(destination_id: int, json: NewDestination) -> Destination:
    """Change, pause or resume a destination. Needs the admin role."""
    with suppress(UnchangedError):
        destinations.save(json, destination_id=destination_id)
    return _pause_as_asked(destination_id, json)


@route("/destinations/<int:destination_id>", Role.ADMIN, method="DELETE", status=204)
def remove_destination(destination_id: int) -> tuple[str, int]:
    """Remove a destination and its queue. Needs the admin role."""
    destinations.remove(destination_id)
    return "", 204


@route("/destinations/<int:destination_id>/replay", Role.ADMIN, ReplayCount, method="POST")
def replay(destination_id: int, json: ReplayRequest) -> ReplayCount:
    """Count events, or queue them again. Needs the admin role."""
    if not json.confirm:
        return ReplayCount(events=queuing.count(destination_id, json), queued=False)
    try:
        return ReplayCount(events=queuing.replay(destination_id, json), queued=True)
    except UnchangedError:
        return ReplayCount(events=0, queued=True)


def _pause_as_asked(destination_id: int, given: NewDestination) -> Destination:
    with suppress(UnchangedError):
        destinations.set_paused(destination_id, paused=given.paused)
    return _to_schema(status.of(destinations.get(destination_id)))


def _to_schema(report: status.DestinationStatus) -> Destination:
    one = report.destination
    return Destination(
        id=one.id, name=one.name, url=one.shown_url, state=report.state, backlog=report.backlog, failed=report.failed
    )
