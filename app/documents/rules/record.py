"""Builds a document's record (state, timeline and signer progress) from its facts."""

from collections.abc import Iterable
from typing import NamedTuple

from app.boldsign.facts import Fact
from app.documents.rules.api_history import with_history
from app.documents.rules.signer_progress import SignerProgress, signer_progress
from app.documents.rules.state import DocumentState, fold
from app.documents.rules.timeline import TimelineEntry, webhook_entries


class DocumentRecord(NamedTuple):
    state: DocumentState
    timeline: list[TimelineEntry]
    signers: list[SignerProgress]


def build_record(facts: Iterable[Fact]) -> DocumentRecord:
    state = fold(facts)
    timeline = with_history(state, webhook_entries(state))
    return DocumentRecord(state, timeline, signer_progress(state, timeline))
