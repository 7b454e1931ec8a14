"""What is said of each signer is the truth or "not known", after every step of many tangled lives."""

import random
from dataclasses import fields
from datetime import UTC, datetime

import pytest

from app.documents.rules.record import build_record
from app.documents.rules.sentences import sentence_for
from app.documents.rules.summary import summarise
from app.simulator.switches import Switches
from tests.documents import lives
from tests.support.scale import scaled

BATCHES = [range(start, start + 50) for start in range(0, scaled(100, 3000), 50)]
SOURCES = [
    lives.by_webhooks,
    lives.by_the_api,
    lives.by_both,
    lives.by_the_api_and_then_webhooks,
    lives.with_one_event_lost,
]


def may_be_unknown(what, source, life, document):
    """Whether the source really lacks it. Everything else must be known."""
    switches, types = life.switches, {event.type for event in document.log}
    if what == "has_viewed":
        return bool(types & {"Edited", "Reassigned"}) and (source is not lives.by_webhooks or is_murky(switches))
    if source is lives.by_webhooks:
        if what == "member":
            return switches.all_members_complete and not (life.has_context and switches.group_actor == "member")
        is_unnamed = not life.has_context and "AuthenticationFailed" in types
        return ("Reassigned" in types and not switches.reassigned_event_shows_successor) or (
            is_unnamed and what in ("stage", "failed_at", "document problem")
        )
    if source in (lives.by_the_api, lives.by_both):
        # History does not say what an edit changed, and has no line for a bounce.
        is_hosted = switches.history_names_host and any(one.type == "InPersonSigner" for one in document.signers)
        people = {one.person for one in document.signers} | {one.recipient for one in document.log if one.recipient}
        is_shared = len({person.email for person in people}) < len(people)
        has_two_turns = len({one.person for one in document.signers}) < len(document.signers)
        is_lost = (
            "Edited" in types
            or is_hosted
            or has_two_turns
            or (is_shared and "Reassigned" in types)
            or what in ("failed_at", "channel")
        )
        return what != "holder" and is_lost
    return True


def is_murky(switches):
    return switches.new_signer_inherits_viewed or not switches.reassigned_event_shows_successor


def leaves_no_trace(what, source, life):
    """What a lost event can hide: that a view was not the first, or that an edit interrupted someone's turn."""
    if what == "document viewed":
        return life.switches.repeat_views_fire and source in (lives.by_both, lives.with_one_event_lost)
    return what == "latest turn" and source is lives.with_one_event_lost


def differences_in(seed, source):
    life = lives.live(seed)
    for facts, document in source(life, random.Random(seed)):
        for what, verdict in lives.compare(facts, document, life.switches):
            is_excused = verdict == "unknown" and may_be_unknown(what, source, life, document)
            if verdict != "right" and not is_excused and not leaves_no_trace(what, source, life):
                yield source.__name__, len(document.log), what, verdict


@pytest.mark.parametrize("seeds", BATCHES, ids=str)
def test_every_signer_is_as_the_simulator_has_them(seeds):
    first = {(seed, source): next(differences_in(seed, source), None) for seed in seeds for source in SOURCES}
    assert [(seed, *difference) for (seed, _), difference in first.items() if difference] == []


def test_the_comparison_notices_a_record_that_is_out_of_date():
    life = next(life for life in map(lives.live, range(20)) if life.steps[-1].truth.status == "Completed")
    [(facts, _), *_] = lives.by_webhooks(life, None)
    assert {verdict for _, verdict in lives.compare(facts, life.steps[-1].truth, life.switches)} - {"right", "unknown"}


def test_the_sentence_names_everyone_awaited_and_never_says_too_soon_that_all_have_signed():
    for seed in range(100):
        life = lives.live(seed)
        for source in SOURCES[:3] if life.switches.reassigned_event_shows_successor else SOURCES[1:3]:
            for facts, document in list(source(life, random.Random(seed)))[::3]:
                record = build_record(facts)
                sentence = summarise(*record, now=datetime.fromtimestamp(document.log[-1].time + 60, UTC))
                assert sentence.startswith("Waiting for") == document.is_open, (seed, sentence)
                if document.is_open and len(document.awaited) <= 3:
                    assert all(signer.name in sentence for signer in document.awaited), (seed, sentence)
                assert "{" not in "".join(map(sentence_for, record.timeline))


def test_the_lives_take_every_switch_both_ways_and_have_every_kind_of_event():
    every = [lives.live(seed) for seed in range(100)]
    assert [one.name for one in fields(Switches) if len({getattr(life.switches, one.name) for life in every}) < 2] == []
    types = {event.type for life in every for step in life.steps for event in step.events}
    assert types >= {"Reassigned", "Edited", "DeliveryFailed", "AuthenticationFailed", "Declined", "Completed"}
