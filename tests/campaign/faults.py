"""Starts and ends each kind of fault, and sends strangers' posts."""

import json
from itertools import accumulate

from app.boldsign.event_types import EVENT_TYPES
from app.simulator.clock import DAY, HOUR, MINUTE
from app.simulator.signing import signature_header
from app.simulator.webhook import RETRY_DELAYS, Coverage, Faults
from tests.campaign.record import NEVER, Junk
from tests.support.bodies import event

_REFUSAL = {
    "sqlite": (
        "CREATE TRIGGER refuse BEFORE INSERT ON events BEGIN SELECT RAISE(ABORT, 'refused'); END",
        "DROP TRIGGER refuse",
    ),
    "postgresql": (
        "ALTER TABLE events ADD CONSTRAINT refuse CHECK (false) NOT VALID",
        "ALTER TABLE events DROP CONSTRAINT refuse",
    ),
}
_JUNK_TIMES = {
    "one byte": (0, 1, MINUTE, 16 * MINUTE),
    "twice in a row": (0, 2),
    "every minute": range(0, 30 * MINUTE, MINUTE),
    "in rhythm": (0, *accumulate(RETRY_DELAYS)),
    "known document": (0, 2),
}


def begin(world, fault):
    if world.fault(fault.kind, fault.hook) or (world.faults[fault.kind] and fault.kind.endswith(("refuses", "down"))):
        return
    hook = world.record.hooks[fault.hook]
    if fault.kind == "signwatch down":
        world.mark_running()
    world.faults[fault.kind].append(fault)
    world.record.spans.setdefault(fault.kind, []).append(span := [world.now, NEVER])
    world.record.story.append((world.now, f"{hook.name}: fault begins: {fault.kind} (variant {fault.variant})"))
    if fault.kind.startswith("roll"):
        hook.simulated.roll_secret(overlap=(HOUR, DAY, 3 * DAY)[fault.variant % 3] if "overlap" in fault.kind else 0)
    elif fault.kind == "webhook deleted":
        hook.deleted_at = min(hook.deleted_at, world.now)
    _apply(world, fault, is_on=True)
    # Only the admin can end a roll, and nobody a deletion.
    if not fault.kind.startswith(("roll", "webhook")):
        world.at(span[0] + fault.length, lambda: end(world, fault))


def end(world, fault):
    if fault in world.faults[fault.kind] and fault.kind != "webhook deleted":
        world.faults[fault.kind].remove(fault)
        next(span for span in world.record.spans[fault.kind] if span[1] == NEVER)[1] = world.now
        world.record.story.append((world.now, f"fault ends: {fault.kind}"))
        _apply(world, fault, is_on=False)


def restart(world):
    """Not while the database refuses everything, as signwatch would not start."""
    if world.faults["database refuses"]:
        world.at(world.now + HOUR, lambda: restart(world))
    elif not world.faults["signwatch down"]:
        world.mark_running()
        world.record.story.append((world.now, "restart"))
        world.start_signwatch()


def _apply(world, fault, *, is_on):
    hook, site = world.record.hooks[fault.hook], world.site
    match fault.kind:
        case "some are dropped":
            hook.simulated.faults = Faults(drop=0.4 * is_on)
        case "list narrowed" | "webhook deleted":
            left_out = ("Sent", "Signed", "Completed")[fault.variant % 3] if is_on else None
            hook.simulated.coverage = Coverage(() if hook.deleted_at < NEVER else set(EVENT_TYPES) - {left_out})
        case "holiday":
            world.usual_traffic()
        case "channel down":
            world.channel.status = 503 if is_on else 200
            world.look_in(5 * MINUTE + 5)
        case "table refuses":
            site.sql(_REFUSAL["sqlite" if site.settings.sqlite_file else "postgresql"][not is_on])
        case "database refuses":
            _block_the_lock(site, is_on=is_on)
        case "signwatch down" if not is_on:
            if is_refusing := bool(world.faults["database refuses"]):
                _block_the_lock(site, is_on=False)
            world.start_signwatch()
            world.site.tick("webhooks")
            if is_refusing:
                _block_the_lock(site, is_on=True)
    if fault.kind.endswith("refuses") or (fault.kind == "nothing arrives" and world.scenario.has_public_url):
        world.look_in(5, 20, 80, 140, 5 * MINUTE + 30)


def _block_the_lock(site, *, is_on):
    lock = site.settings.sqlite_file.with_name("signwatch.db-lock")
    if is_on:
        lock.unlink()
        lock.mkdir()
    else:
        lock.rmdir()
        lock.touch()


def send_junk(world, junk):
    hook = world.record.hooks[junk.hook]
    kind, named = junk.kind, {"environment": hook.environment, "event_id": f"junk-{junk.start}"}
    if kind == "known document" and not world.known_documents:
        kind = "twice in a row"
    body = {
        "one byte": b"x",
        "twice in a row": json.dumps({"event": {"id": "1", "eventType": "test"}}).encode(),
        "known document": event(documentId=min(world.known_documents, default=""), **named),
    }.get(kind) or event(documentId=f"made-up-{junk.start}", **named)
    is_signed = kind == "one byte" or junk.variant % 2
    headers = {"X-BoldSign-Signature": signature_header(body, world.now, "a guess", None)} if is_signed else {}

    def post():
        hook.junk.append(Junk(world.now, kind))
        world.post(hook.simulated.url, headers, body)

    world.record.story.append((world.now, f"{hook.name}: junk: {kind}"))
    times = _JUNK_TIMES[kind][: 2 + junk.variant % 6 if kind == "in rhythm" else None]
    for delay in times:
        world.at(world.now + delay, post)
    world.look_in(90, 5 * MINUTE + 30, 20 * MINUTE + 30, times[-1] + 30)
