"""Seeded, tangled lives of documents, each compared with the simulator's truth after every step."""

import copy
import random
from dataclasses import fields, replace
from functools import lru_cache
from typing import NamedTuple

from msgspec import structs

from app.boldsign.facts import Environment
from app.boldsign.payload import fact_of
from app.documents.rules.columns import columns_of
from app.documents.rules.record import build_record
from app.documents.rules.signer_progress import DUE, SignerStage
from app.reconciliation.rules.api_replies import properties_fact, read_row, row_fact
from app.simulator.account import Account
from app.simulator.api import replies
from app.simulator.payloads import body_of
from app.simulator.switches import CONTRARY, LIKELY, Switches
from app.simulator.tangles import tangled_script


class Step(NamedTuple):
    truth: object
    events: list
    row: object
    properties: object


class Life(NamedTuple):
    switches: Switches
    has_context: bool
    steps: list[Step]


def switches_for(seed):
    """Each open point goes either way, whatever the others do."""
    dice = random.Random(seed)
    return replace(LIKELY, **{one.name: getattr(CONTRARY, one.name) for one in fields(Switches) if dice.random() < 0.5})


@lru_cache(maxsize=100)
def live(seed):
    switches, has_context = switches_for(seed), bool(seed % 2)
    account = Account(seed=seed, switches=switches, users=1)
    document = account.start_document(tangled_script(account.stage.dice, has_context=has_context))
    steps, heard = [], 0
    while True:
        if len(document.log) > heard:
            events = [fact_of(body_of(event)) for event in document.log[heard:] if event.fired]
            heard, when = len(document.log), {"environment": Environment.LIVE, "fetched_at": account.now + 30}
            row = row_fact(read_row(replies.list_row(document, switches, with_behalf=False)), **when)
            truth = copy.copy(document)
            truth.signers, truth.log = copy.deepcopy(document.signers), list(document.log)
            steps.append(Step(truth, events, row, properties_fact(replies.properties(document, switches), **when)))
        if (due := account.stage.clock.next_time) is None:
            return Life(switches, has_context, steps)
        account.advance_to(due)


def true_stage(document, signer):
    if signer.status != "NotCompleted":
        done = SignerStage.REVIEWED if signer.type == "Reviewer" else SignerStage.SIGNED
        return done if signer.status == "Completed" else SignerStage.DECLINED
    if not document.is_open:
        return SignerStage.NOT_SENT if document.status == "Draft" else SignerStage.DID_NOT_FINISH
    stages = {
        SignerStage.QUEUED: signer not in document.awaited,
        SignerStage.BOUNCED: signer.is_unreachable,
        SignerStage.AUTHENTICATION_FAILED: signer.locked_out,
        SignerStage.CHECK_FAILED: signer.check_status == "Failed",
        SignerStage.OPENED: signer.opened_at,
    }
    return next((stage for stage, holds in stages.items() if holds), SignerStage.AWAITED)


def compare(facts, document, switches):
    """Yields (what, verdict) for each thing said of the document. A verdict is right, unknown or a difference."""
    record = build_record(facts)
    said = list(record.signers)
    holders = [signer for signer in document.signers if not signer.replaced]

    def verdict(ours, *truths):
        if ours is None:
            return "unknown" if any(truth is not None for truth in truths) else "right"
        allowed = {*truths, *(truth + switches.history_skew for truth in truths if type(truth) is int)}
        return "right" if ours in allowed else f"{ours!r}, not {truths!r}"

    for signer in sorted(holders, key=lambda signer: signer.order):
        progress = _take(said, signer)
        if progress is None:
            yield "holder", f"{signer.name} is missing"
            continue
        yield "holder", "right" if progress.signer.person.label else "unknown"
        stage = true_stage(document, signer)
        # "Awaited" is true of anyone whose turn it is, though it leaves out what else is true of them.
        is_vague = progress.stage is SignerStage.AWAITED and stage in DUE and stage is not progress.stage
        is_unsure = progress.stage is SignerStage.UNKNOWN or is_vague
        yield "stage", verdict(None if is_unsure else progress.stage, stage)
        yield "type", verdict(progress.signer.type, signer.type)
        yield "sent_at", verdict(progress.sent_at, *signer.invited_at)
        if signer.is_invited and progress.sent_at:
            yield "latest turn", verdict(progress.sent_at, signer.invited_at[-1])
        yield "has_viewed", verdict(progress.has_viewed, bool(signer.opened_at))
        yield (
            "viewed_at",
            verdict(
                progress.viewed_at,
                *(_views_like(signer, document, switches) if progress.viewed_at else signer.opened_at),
            ),
        )
        yield "finished_at", verdict(progress.finished_at, signer.finished_at)
        if progress.stage is stage and stage in DUE[:3]:
            yield "failed_at", verdict(progress.failed_at, signer.failed_at)
        if progress.stage is stage is SignerStage.BOUNCED:
            yield (
                "channel",
                verdict(progress.bounced_channel or None, signer.acting.channel if not signer.members else "Email"),
            )
        if signer.members and signer.finished_at:
            yield "member", verdict(progress.finished_by and progress.finished_by.email, signer.person.email)
    for extra in said:
        yield "holder", "unknown" if extra.stage is SignerStage.UNKNOWN else f"{extra.signer.person} holds nothing"
    yield from _compare_columns(columns_of(record.state), document, verdict)


def _views_like(signer, document, switches):
    """The first view, unless a lost event, an edit or a turn that they gave away can hide which one that was."""
    if not switches.repeat_views_fire and not any(event.type in ("Edited", "Reassigned") for event in document.log):
        return signer.opened_at[:1]
    has_two_turns = sum(one.person == signer.person for one in document.signers if not one.replaced) > 1
    emails = {one.email for one in signer.members or [signer]}
    views = [event for event in document.log if event.type == "Viewed" and event.actor.email in emails]
    others = [event.time for event in views if signer.members or event.actor.name in signer.name]
    return signer.opened_at + (others if signer.opened_at and not has_two_turns else [])


def _take(said, signer):
    for name, email in ((signer.name, signer.email), ("", "")):
        for one in sorted(said, key=lambda one: one.stage is SignerStage.UNKNOWN):
            if (one.signer.person.name, one.signer.person.email, one.signer.person.order) == (
                name,
                email,
                signer.order,
            ):
                said.remove(one)
                return one
    return None


def _compare_columns(row, document, verdict):
    def first(kind):
        return next((event.time for event in document.log if event.type == kind), None)

    def seconds(name):
        return row[name] and int(row[name].timestamp())

    yield "document sent", verdict(seconds("sent_at"), first("Sent"))
    yield "document viewed", verdict(seconds("viewed_at"), first("Viewed"))
    yield "document was viewed", verdict(row["was_viewed"], first("Viewed") is not None)
    yield "document declined", verdict(seconds("declined_at"), first("Declined"))
    ends = [event.time for event in document.log if event.type in ("Signed", "Completed")][-2:]
    yield "document completed", verdict(seconds("completed_at"), *(ends if document.status == "Completed" else ()))
    stages = {true_stage(document, signer) for signer in document.unsigned}
    # BoldSign says Needs Attention even if an edit has put the locked-out signer back in the queue.
    is_locked = any(signer.locked_out for signer in document.unsigned)
    has_failed = stages & {SignerStage.AUTHENTICATION_FAILED, SignerStage.CHECK_FAILED}
    problem = "bounced" if SignerStage.BOUNCED in stages else "check_failed" if has_failed else None
    yield (
        "document problem",
        verdict(row["problem"], problem, *(["check_failed"] if row["problem"] and is_locked else [])),
    )


def by_webhooks(life, _):
    heard = []
    for step in life.steps:
        # A second webhook may report each event under an id of its own.
        twins = [] if life.switches.same_event_id_across_webhooks else step.events
        heard = heard + step.events + [structs.replace(event, id=f"{event.id}-2") for event in twins]
        yield heard, step.truth


def by_the_api(life, _):
    return (([step.row, step.properties], step.truth) for step in life.steps)


def by_both(life, dice):
    """A quarter of the events are lost, and the document has just been fetched."""
    heard = []
    for step in life.steps:
        heard = heard + [event for event in step.events if dice.random() > 0.25]
        yield [*heard, step.properties], step.truth


def by_the_api_and_then_webhooks(life, dice):
    fetched, *later = life.steps[dice.randrange(len(life.steps)) :]
    heard = [fetched.properties]
    for step in later:
        heard = heard + step.events
        yield heard, step.truth


def with_one_event_lost(life, dice):
    """Skips a loss right beside another change of signers, since the two then look like one."""
    lost = dice.randrange(len(life.steps))
    before, after = (
        [event for step in steps for event in step.events] for steps in (life.steps[:lost], life.steps[lost + 1 :])
    )
    previous, following = ([event.type for event in side if event.kind == "document"] for side in (before, after))
    if not following or following[0] in ("Edited", "Reassigned"):
        return
    nearby = [*previous[-1:], *(event.type for event in life.steps[lost].events)]
    if "Reassigned" in nearby and not life.switches.reassigned_event_shows_successor:
        return
    for step in life.steps[lost + 1 :]:
        before = before + step.events
        if step.events and step.events[-1].kind == "document":
            yield before, step.truth
