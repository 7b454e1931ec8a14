"""Runs one scenario from start to end, and tells its story."""

from contextlib import ExitStack
from datetime import UTC, datetime
from functools import partial

import time_machine

from app.simulator.clock import DAY, HOUR
from tests.campaign import faults
from tests.campaign.admin import Admin
from tests.campaign.world import World

_STORY_LINES = 14


def play(scenario, open_site, listen):
    with ExitStack() as stack:
        clock = stack.enter_context(time_machine.travel(scenario.start, tick=False))
        world = World(scenario, open_site, listen, clock, stack)
        admin = Admin(world)
        if scenario.has_history:
            world.sign_a_document()
        world.usual_traffic()
        start, end = world.now, world.now + scenario.length
        for fault in scenario.faults:
            world.at(start + fault.start, partial(faults.begin, world, fault))
        for junk in scenario.junk:
            world.at(start + junk.start, partial(faults.send_junk, world, junk))
        for delay in scenario.restarts:
            world.at(start + delay, partial(faults.restart, world))
        trouble_at = start + min(one.start for one in (*scenario.faults, *scenario.junk))
        world.keep_looking(start, trouble_at, every=2 * DAY)
        world.keep_looking(trouble_at, end, every=8 * HOUR)
        world.run_until(end)
        _put_everything_right(world, admin)
        if any(hook.disables for hook in world.record.hooks):
            world.record.blind_spots = admin.blind_spots()
        world.record.ended_at = world.now
        return world.record


def _put_everything_right(world, admin):
    """After this, no incident has a reason to be open."""
    admin.fix()
    world.set_traffic(0)
    world.sign_a_document()
    # Until BoldSign's last retry, and the stranger's, are over.
    world.look_in(HOUR, 36 * HOUR)
    world.run_until(world.now + 36 * HOUR)
    if world.record.standing(world.now):
        admin.fix()
        admin.dismiss(
            lambda rejection: (rejection["event_id"] or "").startswith("junk") or rejection["event_id"] == "1"
        )
        world.sign_a_document()
        world.look_in(1)
        world.run_until(world.now + HOUR)
    # A lost event of a sender that the webhook had never delivered comes to light only as its document goes on.
    if any("Events were missed" in message.title for message in world.record.standing(world.now)):
        admin.resend_what_was_lost()
        world.run_until(world.now + HOUR)


def story_of(scenario, record, at):
    """The scenario, and the last things that happened before a breach."""
    hooks = ", ".join(f"{one.name} ({one.environment}{', header' * one.has_header})" for one in scenario.hooks)
    setup = f"{scenario.per_day:.2g} documents a day to {hooks}; key: {scenario.key}; the admin {scenario.admin}"
    lines = sorted(record.story, key=lambda line: line[0])
    before = [line for line in lines if line[0] <= at + 1]
    shown = [line for line in before[:-_STORY_LINES] if line[1].startswith("fault") or ": fault " in line[1]] + before[
        -_STORY_LINES:
    ]
    return "\n".join([setup, *(f"  {stamp(moment)} {text}" for moment, text in shown)])


def stamp(moment):
    return f"{datetime.fromtimestamp(moment, UTC):%d %b %H:%M:%S}"
