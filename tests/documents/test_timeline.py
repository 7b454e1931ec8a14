from collections import defaultdict
from functools import cache
from itertools import permutations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.boldsign.event_types import EVENT_TYPES
from app.documents.rules.record import build_record
from app.documents.rules.sentences import sentence_for
from app.documents.rules.signer_progress import SignerStage
from app.documents.rules.timeline import entry_for
from app.simulator.account import Account
from app.simulator.clock import DAY
from app.simulator.payloads import body_of
from app.simulator.switches import CONTRARY, LIKELY
from tests.support.bodies import T0, event, signed, signer
from tests.support.facts import fact_of, sentences, story


@cache
def simulated(switches=LIKELY, null_context_share=0.5):
    account = Account(seed=3, switches=switches, null_context_share=null_context_share)
    account.start_documents(400, over=14 * DAY)
    account.advance(150 * DAY)
    facts = defaultdict(list)
    for one in account.events:
        if one.fired:
            facts[one.document_id].append(fact_of(body_of(one)))
    return account, facts


def kinds(result):
    return [entry.type for entry in result.timeline]


@given(st.data())
def test_any_order_and_any_repeats_of_a_real_life_give_the_same_result(data):
    account, facts = simulated()
    life = facts[data.draw(st.sampled_from(sorted(account.documents)))]
    heard = data.draw(st.lists(st.sampled_from(life), min_size=1, max_size=30))
    assert build_record(heard) == build_record([fact for fact in life if fact in heard])


ANY_EVENT = st.builds(
    event,
    st.sampled_from([*EVENT_TYPES, "SomethingNew"]),
    event_id=st.uuids().map(str),
    at=st.integers(T0, T0 + 2),
    environment=st.sampled_from(["Live", "Test"]),
    status=st.sampled_from(["Draft", "InProgress", "Completed", "Declined", "Expired", "OnHold", None]),
    messageTitle=st.sampled_from(["A", "B", None]),
    actor=st.sampled_from([None, "signer-1", "signer-2"]),
    signerDetails=st.sampled_from([None, [signer()], [signed(), signer(2)], [signed(), signed(2)]]),
)


@given(st.lists(ANY_EVENT, min_size=1, max_size=6), st.data())
def test_even_events_that_contradict_each_other_give_one_result(bodies, data):
    assert story(*data.draw(st.permutations(bodies * 2))) == story(*bodies)


@pytest.mark.parametrize("switches", [LIKELY, CONTRARY], ids=["likely", "contrary"])
def test_simulated_lives_fold_to_their_truth_and_no_actor_is_guessed_wrongly(switches):
    account, facts = simulated(switches)
    named = blank = 0
    for document in account.documents.values():
        result = build_record(facts[document.id])
        assert result.state.status == document.status
        truth = {one.id: one for one in document.events}
        assert sorted(event_id for entry in result.timeline for event_id in entry.event_ids) == sorted(truth)
        for entry in result.timeline:
            actual = truth[entry.event_ids[0]].actor_email
            if entry.actor and entry.actor.email:
                assert entry.actor.email == actual, entry
                named += 1
            else:
                blank += bool(actual)
    assert blank < named / 20


def test_every_one_of_the_33_types_has_a_sentence_of_its_own():
    _, facts = simulated()
    said = {fact.type: sentence_for(entry_for(fact)) for life in facts.values() for fact in life}
    assert set(said) == set(EVENT_TYPES)
    assert len(said) == len(set(said.values())) == 33
    assert not [sentence for sentence in said.values() if "{" in sentence or "BoldSign reported" in sentence]


@pytest.mark.parametrize("times", [(T0, T0 + 60, T0 + 64), (T0, T0, T0)], ids=["apart", "in one second"])
def test_sent_signed_and_completed_read_the_same_in_all_six_orders(times):
    life = [
        event("Sent", at=times[0], event_id="c"),
        event("Signed", at=times[1], event_id="b", status="Completed", signerDetails=[signed()]),
        event("Completed", at=times[2], event_id="a", status="Completed", signerDetails=[signed()]),
    ]
    for order in permutations(life):
        assert (kinds(story(*order)), story(*order).state.status) == (["Sent", "Signed", "Completed"], "Completed")


def test_within_one_second_the_snapshot_with_more_progress_wins():
    first = event("Signed", event_id="z", signerDetails=[signed(), signer(2), signer(3)])
    second = event("Signed", event_id="a", signerDetails=[signed(), signed(2), signer(3)])
    assert [one.stage for one in story(first, second).signers] == [
        SignerStage.SIGNED,
        SignerStage.SIGNED,
        SignerStage.AWAITED,
    ]
    assert sentences(first, second) == ["Signer 1 signed", "Signer 2 signed"]


def test_a_late_reminder_does_not_reopen_a_completed_document():
    result = story(event("Completed", status="Completed", signerDetails=[signed()]), event("Reminder", at=T0 + 99))
    assert (result.state.status, result.signers[0].stage) == ("Completed", SignerStage.SIGNED)


def test_expired_gives_way_to_later_evidence_only():
    expired = event("Expired", at=T0 + 10, status="Expired")
    assert story(expired, event("Viewed", at=T0 + 5)).state.status == "Expired"
    assert story(expired, event("Viewed", at=T0 + 20)).state.status == "InProgress"


def test_a_failed_send_is_not_in_progress():
    failed = event("SendFailed", messageTitle=None, signerDetails=None, errorMessage="No such tag.")
    assert story(failed).state.status == "SendFailed"
    assert sentences(failed) == ["It could not be sent: No such tag."]
    assert story(failed, event("Sent", at=T0 + 60)).state.status == "InProgress"


def test_partial_snapshots_do_not_replace_the_signers():
    sent = event(signerDetails=[signer(), signer(2)])
    refused = event("EditFailed", at=T0 + 1, messageTitle="Refused", signerDetails=[signer(9)])
    check = event(
        "KBAFailed", at=T0 + 2, object="knowledgeBasedAuthentication", signerDetails=None, signerDetail=signer(2)
    )
    result = story(sent, refused, check)
    assert result.state.snapshot == story(sent).state.snapshot
    assert [one.stage for one in result.signers] == [SignerStage.AWAITED, SignerStage.CHECK_FAILED]
    assert sentences(sent, refused, check)[-1] == "Signer 2 failed the identity questions"


def test_one_activity_under_two_ids_is_one_entry():
    both = [signed(), signed(2)]
    earlier = event("Signed", signerDetails=[signed(), signer(2)])
    twins = [event("Signed", at=T0 + 5, signerDetails=both) for _ in range(2)]
    assert sentences(earlier, *twins) == ["Signer 1 signed", "Signer 2 signed"]


def test_an_actor_who_is_not_certain_is_left_blank():
    sent = event(signerDetails=[signer(), signer(2), signer(3)])
    after_a_gap = event("Signed", at=T0 + 9, signerDetails=[signed(), signed(2), signer(3)])
    assert story(sent, after_a_gap).timeline[-1].actor is None
    assert sentences(sent, after_a_gap)[-1] == "A signer signed"


def test_a_reminders_actor_is_the_sender():
    reminder = event("Reminder", previous={"signerDetails": [{"id": "signer-2"}]}, signerDetails=[signed(), signer(2)])
    assert sentences(reminder) == ["The Sender reminded Signer 2"]


def test_a_decline_gives_its_reason():
    declined = signer(status="Declined", declineMessage="wrong start date")
    assert sentences(event("Declined", signerDetails=[declined])) == ["Signer 1 declined: wrong start date"]


def test_a_document_is_live_if_any_of_its_events_is():
    assert story(event(environment="Test")).state.environment == "Test"
    assert story(event(), event("Viewed", at=T0 + 1, environment="Test")).state.environment == "Live"


def test_the_second_of_two_ordered_signers_is_awaited_from_when_the_first_signed():
    ordered = {"enableSigningOrder": True}
    sent = event(signerDetails=[signer(2), signer(1)], **ordered)
    assert [one.stage for one in story(sent).signers] == [SignerStage.AWAITED, SignerStage.QUEUED]
    result = story(sent, event("Signed", at=T0 + 60, signerDetails=[signer(2), signed(1)], **ordered))
    assert kinds(result) == ["Sent", "Signed"]
    assert [(one.stage, one.sent_at) for one in result.signers] == [
        (SignerStage.SIGNED, T0),
        (SignerStage.AWAITED, T0 + 60),
    ]
