"""Below a limit, twice the input is about twice the work. Work is lines run and bytes allocated, never time."""

import sys
import tracemalloc

import pytest
from msgspec.structs import replace

from app.boldsign.facts import Source
from app.documents.rules.record import build_record
from app.documents.rules.search import search_text, searched_values
from app.documents.rules.sentences import sentence_for
from tests.support.bodies import T0, event, signed, signer
from tests.support.facts import fact_of


def cost_of(facts):
    lines = 0

    def count(*_):
        nonlocal lines
        lines += 1
        return count

    tracer = sys.gettrace()
    tracemalloc.start()
    sys.settrace(count)
    try:
        story = build_record(facts)
        search_text(searched_values("lease", story.state.facts))
        assert all(map(sentence_for, story.timeline))
        return lines, tracemalloc.get_traced_memory()[1]
    finally:
        sys.settrace(tracer)
        tracemalloc.stop()


def signing(size, kind="Signed", **fields):
    def signers(done):
        return [(signed if number <= done else signer)(number, **fields) for number in range(1, size + 1)]

    return [fact_of(event(kind, at=T0 + n, enableSigningOrder=True, signerDetails=signers(n))) for n in range(4)]


def reassigning(size):
    return signing(size, "Reassigned", isReassigned=True, reassignMessage="Not mine")


def seen_by_the_api(size):
    facts = reassigning(size)
    return [*facts, replace(facts[-1], id="api", at=T0 + 99, source=Source.API)]


def all_in_one_second(size):
    return [fact_of(event("Viewed", signerDetails=[signer(number)])) for number in range(size)]


@pytest.mark.parametrize("document", [signing, reassigning, seen_by_the_api, all_in_one_second])
def test_twice_the_signers_or_events_is_about_twice_the_work(document):
    for half, whole in zip(cost_of(document(500)), cost_of(document(1000)), strict=True):
        assert whole < 2.6 * half
