import json
from datetime import UTC, datetime

import pytest

from app.boldsign.facts import Environment
from app.boldsign.payload import fact_of
from app.documents.rules.milestones import problem_of
from app.documents.rules.record import build_record
from app.documents.rules.sentences import sentence_for
from app.documents.rules.summary import summarise
from app.reconciliation.rules.api_replies import properties_fact
from app.simulator.clock import DAY
from tests.support.bodies import T0, event, group, payload, signed, signer
from tests.support.facts import story

ORDERED = {"enableSigningOrder": True}
NOW = T0 + 4 * DAY
BOUNCED, DONE = {"isDeliveryFailed": True}, {"status": "Completed"}
PHONE = {"phoneNumber": {"countryCode": "+44", "number": "7700900123"}}
REASSIGNED = {"isViewed": True, "isReassigned": True}
IN_PLACE = signer(4, id="signer-1", order=1, **REASSIGNED)
CASES = {
    "Waiting for the second signer, Signer 2, who opened it on Tuesday; it expires in 3 days.": [
        event(
            "Viewed",
            at=T0 + DAY,
            actor="signer-2",
            signerDetails=[signed(), signer(2, isViewed=True)],
            expiryDate=T0 + 7 * DAY,
            **ORDERED,
        )
    ],
    "Waiting for Signer 1, whose email to signer1@example.com bounced.": [
        event(signerDetails=[signer(isDeliveryFailed=True)], failedDeliveryMode="Email")
    ],
    "Waiting for Signer 1, whose email to signer1@example.com bounced on Monday, "
    "and for Signer 2, whose text message to +44 7700900123 bounced on Tuesday.": [
        event("DeliveryFailed", signerDetails=[signer(**BOUNCED), signer(2, **PHONE)], failedDeliveryMode="Email"),
        event(
            "DeliveryFailed",
            at=T0 + DAY,
            signerDetails=[signer(**BOUNCED), signer(2, **PHONE, **BOUNCED)],
            failedDeliveryMode="SMS",
        ),
    ],
    "Waiting for Signer 1, who has had it since Monday and opened it on Tuesday.": [
        event(),
        event("DeliveryFailed", at=T0 + 1, signerDetails=[signer(**BOUNCED)]),
        event("Viewed", at=T0 + DAY, signerDetails=[signer(isViewed=True, **BOUNCED)]),
    ],
    "Waiting for Signer 1, who opened it on Monday but whose invitation bounced on Tuesday.": [
        event("Viewed", signerDetails=[signer(isViewed=True)]),
        event("DeliveryFailed", at=T0 + DAY, signerDetails=[signer(isViewed=True, **BOUNCED)]),
    ],
    "Waiting for Signer 1, who has had it since Tuesday and has not opened it yet; "
    "it was sent earlier to a@b.example.": [
        event(signerDetails=[signer(signerEmail="a@b.example")]),
        event("Viewed", at=T0 + DAY, signerDetails=[signer(signerEmail="a@b.example", isViewed=True)]),
        event("Edited", at=T0 + DAY),
    ],
    "Waiting for Legal, whose members' invitations have all bounced.": [event(signerDetails=[group(BOUNCED, BOUNCED)])],
    "Waiting for Legal, who has had it since Monday and has not opened it yet.": [
        event(signerDetails=[group(BOUNCED, {})])
    ],
    "Completed on Monday, signed by Signer 9 for Legal, reviewed by Signer 2.": [
        event("Completed", signerDetails=[group({}, DONE) | DONE, signed(2, signerType="Reviewer")])
    ],
    "Waiting for Signer 1, who has had it since Monday and is to sign in person.": [
        event(signerDetails=[signer(signerType="InPersonSigner")])
    ],
    "Waiting for the first signer, Signer 1, who has had it since Monday and has not opened it yet; "
    "Signer 2 will get no email until it is their turn.": [event(signerDetails=[signer(), signer(2)], **ORDERED)],
    "Waiting for Signer 1, who has had it since Monday and has not opened it yet; "
    "emails are switched off for this document.": [event(disableEmails=True)],
    "Waiting for the second signer, Signer 4, who has had it for 2 hours and has not opened it yet; "
    "Signer 2 reassigned it to Signer 4; Signer 3 will get no email until it is their turn.": [
        event("Signed", signerDetails=[signed(), signer(2), signer(3)], **ORDERED),
        event(
            "Reassigned",
            at=NOW - 7200,
            signerDetails=[signed(), signer(2, **REASSIGNED), signer(3), signer(4, order=2)],
            **ORDERED,
        ),
    ],
    "Waiting for Signer 4, who has had it since Tuesday; Signer 1 reassigned it to Signer 4.": [
        event(signerDetails=[signer(), signer(2, order=1)]),
        event("Reassigned", at=T0 + DAY, signerDetails=[IN_PLACE, signer(2, order=1)]),
        event("Signed", at=T0 + 2 * DAY, signerDetails=[IN_PLACE, signed(2, order=1)]),
    ],
    "Waiting for the person to whom Signer 1 reassigned it, who has had it since Tuesday.": [
        event(),
        event("Reassigned", at=T0 + DAY, signerDetails=[signer(**REASSIGNED)]),
    ],
    "In progress; it has been reassigned, and we do not know whether it is waiting for Signer 1.": [
        event("Reassigned", signerDetails=[signer(**REASSIGNED)])
    ],
    "In progress.": [event("KBASucceeded", object="knowledgeBasedAuthentication", signerDetails=[signed()])],
    "The send failed on Monday, so nobody got an email: No such tag.": [
        event("SendFailed", errorMessage="No such tag.")
    ],
    "Waiting for Signer 1, who has had it since Tuesday and has not opened it yet; "
    "it was sent earlier to old@example.com.": [
        event(signerDetails=[signer(signerEmail="old@example.com")]),
        event("Edited", at=T0 + DAY),
    ],
    "Waiting for Signer 1 and Signer 2, who have had it since Monday and have not opened it yet.": [
        event(signerDetails=[signer(), signer(2)])
    ],
    "Waiting for Signer 1 and Signer 2, who have not opened it yet; "
    "a signer failed authentication, and BoldSign does not say which.": [
        event("AuthenticationFailed", status="Needs Attention", signerDetails=[signer(), signer(2)])
    ],
    "Expired on Monday, before Signer 2 had signed.": [event("Expired", signerDetails=[signed(), signer(2)])],
}


@pytest.mark.parametrize("sentence", CASES)
def test_the_summary_can_be_read_aloud(sentence):
    assert summarise(*story(*CASES[sentence]), now=datetime.fromtimestamp(NOW, UTC)) == sentence


@pytest.mark.parametrize("rows", [[IN_PLACE], [signer(**REASSIGNED), signer(4, order=1)]], ids=["replaced", "added"])
def test_a_reassignment_by_the_sender_is_followed_too(rows):
    reassigned = payload("Reassigned", at=T0 + 9, actor="a-user", signerDetails=rows)
    reassigned["context"]["actor"]["userType"] = "Sender"
    [only] = story(event(), json.dumps(reassigned).encode()).signers
    assert (only.signer.person.name, only.is_due, only.sent_at) == ("Signer 4", True, T0 + 9)


def with_reply(*bodies, at, **fields):
    """The record, once the API has given this reply."""
    reply = properties_fact(payload(**fields)["data"], Environment.LIVE, fetched_at=at)
    return build_record([*map(fact_of, bodies), reply])


def test_a_reply_that_shows_nothing_new_does_not_end_a_lock_out():
    failed = event("AuthenticationFailed", at=T0 + 60, status="Needs Attention")
    record = with_reply(event(), failed, at=NOW, activityDate=T0)
    assert (record.state.status, problem_of(record.state)) == ("Needs Attention", "check_failed")
    opened = with_reply(event(), failed, at=NOW, activityDate=T0 + DAY, signerDetails=[signer(isViewed=True)])
    assert (opened.state.status, problem_of(opened.state)) == ("InProgress", None)


def test_a_second_expiry_is_learnt_from_the_api():
    first = event("Expired", at=T0 + 60, status="Expired", expiryDate=T0 + 60)
    record = with_reply(first, at=NOW, status="Expired", expiryDate=T0 + 3 * DAY)
    assert summarise(*record, now=datetime.fromtimestamp(NOW, UTC)).startswith("Expired yesterday")


def test_history_that_names_no_recipient_is_not_given_todays_signers():
    line = {"action": "Sent", "timestamp": T0, "name": "The Sender"}
    assert list(map(sentence_for, with_reply(at=NOW, documentHistory=[line]).timeline)) == ["The Sender sent it"]
