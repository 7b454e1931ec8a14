"""Builds a document's record (state, timeline and signer progress) from its facts."""

from collections.abc import Iterable
from typing import NamedTuple

from app.boldsign.facts import Fact, Signer
from app.documents.rules.api_history import with_history
from app.documents.rules.signer_progress import SignerProgress, signer_progress
from app.documents.rules.state import DocumentState, fold
from app.documents.rules.timeline import TimelineEntry, webhook_entries


class DocumentRecord(NamedTuple):
    state: DocumentState
    timeline: list[TimelineEntry]
    signers: list[SignerProgress]


def build_record(facts: Iterable[Fact]) -> DocumentRecord:
    return record_from(fold(facts))


def record_from(state: DocumentState) -> DocumentRecord:
    timeline = with_history(state, webhook_entries(state))
    return DocumentRecord(state, timeline, signer_progress(state, timeline))


def current_signers(state: DocumentState) -> list[Signer]:
    """The row of each slot's holder, in signing order. Only a reassignment needs the whole record to tell."""
    rows = state.snapshot.signers
    if any(row.reassigned for row in rows):
        return [progress.signer for progress in record_from(state).signers]
    return sorted(rows, key=lambda row: row.person.order)
