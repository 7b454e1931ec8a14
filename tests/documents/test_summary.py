from datetime import UTC, datetime

import pytest

from app.documents.rules.summary import summarise
from app.simulator.clock import DAY
from tests.support.bodies import T0, event, signed, signer
from tests.support.facts import story

ORDERED = {"enableSigningOrder": True}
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
        event(signerDetails=[signer(isDeliveryFailed=True)])
    ],
    "Waiting for the first signer, Signer 1, who has not opened it yet; "
    "Signer 2 will get no email until it is their turn.": [event(signerDetails=[signer(), signer(2)], **ORDERED)],
    "Waiting for Signer 1, who has not opened it yet; emails are switched off for this document.": [
        event(disableEmails=True)
    ],
    "The send failed on Monday, so nobody got an email: No such tag.": [
        event("SendFailed", errorMessage="No such tag.")
    ],
    "Waiting for Signer 1, whose first email went to an earlier address, old@example.com.": [
        event(signerDetails=[signer(signerEmail="old@example.com")]),
        event("Edited", at=T0 + 1),
    ],
    "Waiting for Signer 1 and for Signer 2.": [event(signerDetails=[signer(), signer(2)])],
    "Expired on Monday, before Signer 2 had signed.": [event("Expired", signerDetails=[signed(), signer(2)])],
}


@pytest.mark.parametrize("sentence", CASES)
def test_the_summary_can_be_read_aloud(sentence):
    assert summarise(*story(*CASES[sentence]), now=datetime.fromtimestamp(T0 + 4 * DAY, UTC)) == sentence
