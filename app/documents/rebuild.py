"""Parses every body and folds every document again, in place, so that pages keep working during the rebuild."""

from app.boldsign.facts import Environment
from app.core.rules.progress import ProgressCallback
from app.core.store.transactions import reader, throttled_transaction, write_transaction
from app.documents import projector, rows, subjects
from app.documents.store import rollups
from app.documents.store.documents import documents_after, highest_id, lowest_id
from app.documents.store.subjects import subject_keys
from app.events.store.events import last_event_id
from app.events.store.facts import document_ids_after, events_after, facts_of_documents, with_bodies

_EVENTS_AT_ONCE = 200
DOCUMENTS_AT_ONCE = 25


def rebuild_all(report: ProgressCallback) -> int:
    """Returns how many documents there are."""
    last_read = _read_events(report)
    folded = _fold_documents(report)
    _remove_orphans()
    keys = subject_keys(reader())
    for start in range(0, len(keys), DOCUMENTS_AT_ONCE):
        with throttled_transaction() as session:
            subjects.refold(session, keys[start : start + DOCUMENTS_AT_ONCE])
    _recount()
    with write_transaction() as session:
        projector.mark_done(session, last_read)
    return folded


def reread_events(after: int) -> int | None:
    """Parses the next few bodies again. Returns the id of the last one, or None if there are no more."""
    if not (events := events_after(reader(), after, limit=_EVENTS_AT_ONCE)):
        return None
    facts = projector.read_facts([event for event in events if event.packed_body])
    with throttled_transaction() as session:
        # An event whose body has been dropped keeps its fact, and one that has just been purged gets none.
        projector.save(session, with_bodies(session, events), facts)
    return events[-1].id


def _read_events(report: ProgressCallback) -> int:
    position = 0
    while (last_read := reread_events(position)) is not None:
        report("Reading events", position := last_read, last_event_id(reader()))
    return position


def _fold_documents(report: ProgressCallback) -> int:
    last_id, folded = "", 0
    while document_ids := document_ids_after(reader(), last_id, limit=DOCUMENTS_AT_ONCE):
        with throttled_transaction() as session:
            rows.refold(session, document_ids, reindex=True)
        last_id, folded = document_ids[-1], folded + len(document_ids)
        report("Folding documents", folded, highest_id(reader()) - lowest_id(reader()))
    return folded


def _remove_orphans() -> None:
    last_id = ""
    while batch := documents_after(reader(), last_id, limit=1000):
        last_id = batch[-1][0]
        if orphans := {document_id for document_id, has_facts in batch if not has_facts}:
            with throttled_transaction() as session:
                rows.remove(session, orphans - facts_of_documents(session, orphans).keys())


def _recount() -> None:
    for measure in rollups.MEASURES:
        for environment in Environment:
            slot: int | None = 0
            while slot is not None:
                with throttled_transaction() as session:
                    slot = rollups.recount_from(session, environment, measure, slot)
