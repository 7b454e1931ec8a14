"""All that a document's facts add up to."""

from collections.abc import Iterable
from typing import NamedTuple

from app.boldsign.facts import Fact
from app.documents.rules.api_history import with_history
from app.documents.rules.signer_progress import Progress, signer_progress
from app.documents.rules.state import DocumentState, fold
from app.documents.rules.timeline import Entry, webhook_entries


class Story(NamedTuple):
    state: DocumentState
    timeline: list[Entry]
    signers: list[Progress]


def story_of(facts: Iterable[Fact]) -> Story:
    state = fold(facts)
    timeline = with_history(state, webhook_entries(state))
    return Story(state, timeline, signer_progress(state, timeline))
