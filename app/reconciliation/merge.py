"""Merges API replies: compares each document with its stored record and saves what differs."""

import zlib
from collections import Counter
from datetime import datetime, timedelta

import msgspec
from sqlalchemy.orm import Session

from app.boldsign.event_types import event_type
from app.boldsign.facts import Environment, Fact, Source
from app.boldsign.json_values import Json
from app.boldsign.statuses import status_style
from app.core.rules.wording import listed
from app.documents.rows import refold
from app.documents.rules.comparison import differs, implies_missing_entries
from app.documents.rules.record import DocumentRecord, build_record
from app.events.store.events import all_streams
from app.events.store.facts import facts_of_documents, save_snapshots
from app.events.store.tombstones import is_dropped, tombstones_of
from app.reconciliation.rules.api_replies import ListRow, properties_fact, read_row, row_fact
from app.reconciliation.store.environments import verified_environments
from app.reconciliation.store.runs import Finding, Run, has_finding
from app.reconciliation.store.sync_state import FetchPriority, SyncState, sync_states
from app.redaction import edits

# The history can get its Completed entry a little after the status says so.
_HISTORY_LAG = timedelta(minutes=5)
_RECENT = timedelta(days=28)


def merge_rows(
    session: Session, rows: list[ListRow], environment: Environment, run: Run, *, now: datetime, is_backfill: bool
) -> bool:
    """Returns whether any row had changed since it was last seen."""
    run.rows_read += len(rows)
    elsewhere = _leave_to_events(session, [row.document_id for row in rows], environment)
    rows = _without_dropped(session, [row for row in rows if row.document_id not in elsewhere])
    syncs = sync_states(session, [row.document_id for row in rows])
    changed: dict[str, ListRow] = {}
    for row in rows:
        # A document can be in two lists and only on-behalf lists set `on_behalf_of`, so the checksum omits it.
        in_any_list = msgspec.structs.replace(row.snapshot, on_behalf_of="")
        checksum = zlib.crc32(msgspec.json.encode((environment, row.activity_at, in_any_list)))
        if row.document_id not in syncs:
            syncs[row.document_id] = SyncState(document_id=row.document_id)
            session.add(syncs[row.document_id])
        sync = syncs[row.document_id]
        sync.checked_at, sync.environment = now, environment
        if sync.row_checksum != checksum:
            sync.row_checksum, sync.activity_at, changed[row.document_id] = checksum, row.activity_at or 0, row
    known = facts_of_documents(session, changed)
    listening_since = min((stream.first_at for stream in all_streams(session) if stream.first_at), default=now)
    expected_from = max(listening_since, now - _RECENT).timestamp()
    new_facts = {}
    as_facts = {key: row_fact(row, environment, fetched_at=int(now.timestamp())) for key, row in changed.items()}
    for document_id, fact in edits.redact_api_replies(session, as_facts).items():
        row, facts = changed[document_id]._replace(snapshot=fact.snapshot), known.get(document_id)
        if not facts:
            run.discovered += 1
            new_facts[document_id] = fact
            is_expected = (row.activity_at or 0) >= expected_from or not is_backfill
            need = FetchPriority.DIFFERENT if is_expected else FetchPriority.BACKFILLED
        else:
            record = build_record(facts)
            if differs(row.snapshot, record.state.snapshot) or record.state.environment is not environment:
                new_facts[document_id] = fact
                _record_finding(session, run, document_id, facts, fact)
            is_different = document_id in new_facts or implies_missing_entries(row.snapshot, record)
            need = FetchPriority.DIFFERENT if is_different else FetchPriority.UNCONFIRMED
        syncs[document_id].need = int(min(need, syncs[document_id].need or need))
    save_snapshots(session, new_facts)
    refold(session, list(new_facts), as_oldest=is_backfill)
    return bool(changed)


def merge_properties(
    session: Session, document_id: str, reply: Json | None, environment: Environment, run: Run | None, *, now: datetime
) -> None:
    """Merges one document's properties reply. A None reply marks the document unreadable and deletes nothing."""
    if _leave_to_events(session, [document_id], environment):
        return
    facts = facts_of_documents(session, [document_id]).get(document_id, [])
    if not facts and (
        reply is None or not _without_dropped(session, [read_row(reply)._replace(document_id=document_id)])
    ):
        return
    sync = session.get(SyncState, document_id) or SyncState(document_id=document_id)
    sync.environment, sync.checked_at, sync.need, sync.unreadable = environment, now, None, reply is None
    sync.failed_at = now if reply is None else None
    session.add(sync)
    if reply is not None:
        fact = properties_fact(reply, environment, fetched_at=int(now.timestamp()))
        fact = edits.redact_api_replies(session, {document_id: fact})[document_id]
        is_backfilled = sync.history_at is None and not any(old.source is Source.WEBHOOK for old in facts)
        if run and facts and not (is_backfilled and fact.at - (sync.activity_at or 0) > _RECENT.total_seconds()):
            _record_finding(session, run, document_id, facts, fact)
        sync.history_at = sync.judge_at = now
        save_snapshots(session, {document_id: fact})
        refold(session, [document_id])
        is_fresh = fact.at - (fact.activity_at or 0) < _HISTORY_LAG.total_seconds()
        if is_fresh and implies_missing_entries(fact.snapshot, _record_with(facts, fact)):
            # Its row may never change again, so this makes the next sweep take it for changed.
            sync.row_checksum = -abs(sync.row_checksum)


def _leave_to_events(session: Session, document_ids: list[str], environment: Environment) -> list[str]:
    """The documents whose events are of the other environment. Nothing more is fetched or judged for them."""
    elsewhere = [one for one, its in verified_environments(session, document_ids).items() if its is not environment]
    for sync in sync_states(session, elsewhere).values() if elsewhere else ():
        if sync.environment is environment:
            session.delete(sync)
    return elsewhere


def _without_dropped(session: Session, rows: list[ListRow]) -> list[ListRow]:
    """Filters out documents that retention purged, unless they have had activity since."""
    purged = tombstones_of(session, [row.document_id for row in rows])
    return [row for row in rows if not is_dropped(row.activity_at, purged.get(row.document_id))]


def _record_finding(session: Session, run: Run, document_id: str, facts: list[Fact], fact: Fact) -> None:
    before, after = build_record(facts), _record_with(facts, fact)
    added = Counter(entry.type for entry in after.timeline) - Counter(entry.type for entry in before.timeline)
    changes = []
    if before.state.status != after.state.status:
        changes.append(f"Status is now “{status_style(after.state.status)[0]}”")
    elif differs(after.state.snapshot, before.state.snapshot):
        changes.append("Signers or details brought up to date")
    if added:
        changes.append(f"Added to the timeline: {listed([event_type(name).label for name in added], most=6)}")
    if changes:
        run.healed += not has_finding(session, run.id, document_id)
        session.add(Finding(run_id=run.id, document_id=document_id, what=". ".join(changes)))


def _record_with(facts: list[Fact], fact: Fact) -> DocumentRecord:
    return build_record([*(old for old in facts if old.id != fact.id), fact])
