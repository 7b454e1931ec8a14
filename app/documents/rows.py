"""Keeps each document's row and search text in step with its facts."""

import logging
import zlib
from collections import Counter
from collections.abc import Callable, Collection, Sequence

from sqlalchemy.orm import Session

from app.core.concurrency import yield_to_loop
from app.core.rules.paging import NO_BOUND
from app.core.store.transactions import reader, write_transaction
from app.documents.rules.columns import columns_of
from app.documents.rules.search import search_text, searched_values, vocabulary
from app.documents.rules.state import fold
from app.documents.store import documents, rollups, search
from app.events.store.facts import facts_of_documents

log = logging.getLogger(__name__)

_CHECKED_AT_ONCE = 100


def refold(session: Session, document_ids: Sequence[str], *, reindex: bool = False, as_oldest: bool = False) -> None:
    """Search orders by row id, so `as_oldest` gives backfilled documents descending negative ids."""
    facts = facts_of_documents(session, document_ids)
    stored = documents.stored_rows(session, document_ids)
    next_id, stride = (documents.lowest_id(session) - 1, -1) if as_oldest else (documents.highest_id(session) + 1, 1)
    new_rows, changes, texts = [], [], {}
    counts: Counter[rollups.RollupKey] = Counter()
    for document_id in document_ids:
        if document_id not in facts:
            continue
        try:
            state = fold(facts[document_id])
            values = searched_values(document_id, state.facts)
            row = columns_of(state) | {"search_checksum": zlib.crc32("\0".join(values).encode())}
        except Exception:
            log.exception("Document %s could not be folded; its events are kept", document_id)
            continue
        counts.update(rollups.counted_in(row))
        if old := stored.get(document_id):
            counts.subtract(rollups.counted_in(old))
            if changed := {name: value for name, value in row.items() if old[name] != value}:
                changes.append({"row_id": old["id"], **changed})
            if reindex or "search_checksum" in changed:
                texts[old["id"]] = search_text(values)
        else:
            new_rows.append({"id": next_id, "boldsign_id": document_id, **row})
            texts[next_id] = search_text(values)
            next_id += stride
    rollups.apply_changes(session, counts)
    documents.insert_rows(session, new_rows)
    documents.update_rows(session, changes)
    search.unindex_documents(session, texts.keys() if reindex else texts.keys() - {r["id"] for r in new_rows})
    search.index_documents(session, texts, is_rebuild=reindex)


def remove(session: Session, document_ids: Collection[str]) -> None:
    rows = documents.stored_rows(session, document_ids).values()
    counts: Counter[rollups.RollupKey] = Counter()
    counts.subtract(key for row in rows for key in rollups.counted_in(row))
    rollups.apply_changes(session, counts)
    row_ids = [row["id"] for row in rows]
    search.mark_words_stale(session, row_ids)
    search.unindex_documents(session, row_ids)
    documents.delete_rows(session, row_ids)


def mark_words_stale(session: Session, document_ids: Collection[str]) -> None:
    """Call before these documents lose any text, and `delete_unused_words` afterwards."""
    search.mark_words_stale(session, [row["id"] for row in documents.stored_rows(session, document_ids).values()])


def delete_unused_words(keep_going: Callable[[], None]) -> None:
    """Deletes words that no document uses, so that a near match cannot reveal an erased name."""
    while words := search.stale_words(reader(), limit=200):
        unused = [word for word in words if not _is_used(word)]
        with write_transaction() as session:
            search.delete_unused_words(session, words, unused=unused)
        keep_going()


def _is_used(word: str) -> bool:
    """The index finds substrings, so any number of longer words may come before the word itself."""
    below, substring = NO_BOUND, f" {word} " if "@" in word else word
    while matches := search.matching_documents(reader(), [substring], below=below, limit=_CHECKED_AT_ONCE):
        yield_to_loop()
        if any(word in vocabulary(text) for _, text in matches):
            return True
        if len(matches) < _CHECKED_AT_ONCE:
            break
        below = matches[-1][0]
    yield_to_loop()
    return False
