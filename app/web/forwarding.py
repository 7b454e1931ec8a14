"""Forwarding: destinations, their attempts, and replay."""

from flask import render_template, request
from werkzeug import Response

from app.core import restore_pause, time_zone
from app.core.rules.roles import Role
from app.core.rules.validation import validated
from app.core.rules.wording import plural
from app.documents import feed
from app.errors import InputError, NotFoundError
from app.forwarding import destinations, queuing, status
from app.forwarding.rules.destinations import read_headers
from app.forwarding.rules.settings import DestinationSettings, Replay
from app.receiving import webhooks
from app.web import query_args
from app.web.access import AdminBlueprint, requires
from app.web.responses import flash_back, flash_to, show_result

blueprint = AdminBlueprint("forwarding", __name__, url_prefix="/forwarding")
blueprint.context_processor(lambda: {"unreadable": destinations.UNREADABLE})


@blueprint.get("")
@requires(Role.VIEWER)
def page() -> str:
    return render_template("forwarding/page.html", reports=status.of_all())


@blueprint.get("/<int:destination_id>")
@requires(Role.VIEWER)
def show(destination_id: int) -> str:
    return render_template(
        "forwarding/show.html",
        report=status.of(destinations.get(destination_id)),
        attempts=status.attempts(destination_id, cursor=query_args.text("cursor"), limit=50),
        zone=time_zone.current(),
    )


@blueprint.get("/new")
@blueprint.get("/<int:destination_id>/edit")
def edit(destination_id: int | None = None) -> str:
    destination = destinations.get(destination_id) if destination_id else None
    credentials = destinations.credentials_of(destination) if destination else None
    return render_template(
        "forwarding/edit.html",
        destination=destination,
        state=destination and destinations.editable_state(destination),
        needs_url=credentials is None,
        header_names=list(credentials.headers) if credentials else [],
        has_secret=bool(credentials and credentials.secret),
        webhooks=webhooks.list_webhooks(),
        types=feed.known_types(),
    )


@blueprint.post("/new")
@blueprint.post("/<int:destination_id>/edit")
def save(destination_id: int | None = None) -> Response:
    form, headers = request.form, request.form.get("headers", "")
    given = {
        **dict.fromkeys(("name", "url"), ""),
        **{name: value.strip() for name, value in form.items()},
        **{name: form.getlist(name) for name in ("webhooks", "environments", "types")},
        "headers": read_headers(headers.splitlines()) if headers.strip() or "forget_headers" in form else None,
        "forget_secret": "forget_secret" in form,
    }
    saved = destinations.save(validated(DestinationSettings, given), destination_id=destination_id)
    message = f"Saved {saved.name}. Send a test to see whether it answers."
    return flash_to(message, "forwarding.show", tone="neutral", destination_id=saved.id)


@blueprint.post("/<int:destination_id>/test")
def test(destination_id: int) -> Response:
    return show_result(destinations.send_test(destination_id))


@blueprint.post("/<int:destination_id>/<any(pause, resume):action>")
def pause_or_resume(destination_id: int, action: str) -> Response:
    destinations.set_paused(destination_id, paused=action == "pause")
    if action == "pause":
        return flash_back("Paused. Events are queued until you resume.")
    return _about_to_send("Resumed.", destination_id)


@blueprint.post("/<int:destination_id>/remove")
def remove(destination_id: int) -> Response:
    try:
        destinations.remove(destination_id)
    except NotFoundError:
        # Not back to the referring page, which went with the destination.
        return flash_to("Nothing changed: that destination was already removed.", "forwarding.page", tone="neutral")
    return flash_to("Removed the destination.", "forwarding.page")


@blueprint.post("/<int:destination_id>/replay/count")
def count_replay(destination_id: int) -> str:
    what = _requested_replay()
    count = queuing.count(destination_id, what)
    return render_template(
        "forwarding/_confirm.html",
        destination=destinations.get(destination_id),
        what=what,
        count=count,
        replays=queuing.replays_so_far(destination_id),
    )


@blueprint.post("/<int:destination_id>/replay")
def replay(destination_id: int) -> Response:
    count = queuing.replay(destination_id, _requested_replay())
    return _about_to_send(f"Queued {plural(count, 'event')} again.", destination_id)


def _about_to_send(done: str, destination_id: int) -> Response:
    """Adds what still keeps events from being sent, if anything does."""
    destination = destinations.get(destination_id)
    if destinations.credentials_of(destination) is None:
        return flash_back(f"{done} Nothing is sent until its URL is entered again.", tone="warning")
    if destination.paused or restore_pause.is_paused():
        what = destination.name if destination.paused else "this restored copy"
        return flash_back(f"{done} Nothing is sent while {what} is paused.", tone="warning")
    return flash_back(done)


def _requested_replay() -> Replay:
    what = validated(Replay, request.form.to_dict())
    if "since" in request.form and not what.since:
        raise InputError("Give the start of the range.")
    return what
