"""Erases one person from all that is stored, or shows what that would change."""

import json
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import NamedTuple

from sqlalchemy.orm import Session

from app.alerting.store.incidents import Incident
from app.boldsign.payload import fact_of, read_envelope
from app.core import audit, backup_files, changes, leases
from app.core.concurrency import yield_to_loop
from app.core.context import actor, vault
from app.core.rules.audit import Action
from app.core.rules.progress import ProgressCallback
from app.core.rules.validation import clean_email
from app.core.rules.wording import documents_and_bodies, plural
from app.core.store.transactions import checkpoint_wal, reader, write_transaction
from app.documents import rows, subjects
from app.documents.store import search_segments, webhook_scopes
from app.errors import InputError, UnchangedError
from app.events.rules.subjects import owner_of
from app.forwarding.store import destinations
from app.privacy.person_search import PersonSearch
from app.privacy.store import erasure
from app.privacy.store.erasure import Erasure
from app.receiving.store.rejections import HeldBody, Rejection
from app.redaction import edits
from app.redaction.rules.bodies import mentions
from app.redaction.rules.free_text import TextRedactor
from app.redaction.rules.spelling import joined
from app.redaction.rules.suppression import SuppressionList
from app.redaction.store import edited_bodies, suppression_lists

_LEASE_SECONDS = 30
_MOST_ALSO = 20
_ERASED_SINCE = "Nothing more was erased: an erasure has begun since this preview. Preview once more."


class _UnderWayError(UnchangedError):
    def __init__(self, erasure_id: int) -> None:
        super().__init__(f"Nothing changed: erasure {erasure_id}, of this person, is already under way.")
        self.erasure_id = erasure_id


@dataclass
class ErasurePreview:
    email: str
    also: list[str]
    # The names and phone numbers that were found for the address.
    details: list[str]
    # The preview's version, so that it can be confirmed only once.
    last_erasure_id: int
    documents: int = 0
    bodies: int = 0
    withheld: int = 0
    unrecoverable: int = 0
    # Each free text that changes, with what it becomes.
    changed: dict[str, str] = field(default_factory=dict)
    # Texts that keep a word of the name, because it is also an ordinary word.
    kept: set[str] = field(default_factory=set)

    @property
    def notes(self) -> list[str]:
        held = plural(self.unrecoverable, "rejected delivery", "rejected deliveries")
        copies = backup_files.pre_upgrade_copies()
        return [
            *([withheld_note(self.withheld)] if self.withheld else []),
            *([f"{held} can no longer be recovered afterwards."] if self.unrecoverable else []),
            *(f"It deletes {path}, the copy from before the last upgrade." for path in copies),
            *unedited_database_notes(),
        ]

    def add(self, *redactors: TextRedactor) -> None:
        for redactor in redactors:
            self.changed |= redactor.changed
            self.kept |= redactor.kept


class ErasureLine(NamedTuple):
    erasure: Erasure
    still_withheld: int


def withheld_note(count: int) -> str:
    return (
        f"A destination is still owed {plural(count, 'event')} with their details, and gets them as received. Until "
        "then those bodies are shown to nobody. Each is edited once it is sent, or at the end of the retry period."
    )


def unedited_database_notes() -> list[str]:
    left = backup_files.left_by_copy_to()
    return [f"The SQLite database {left} is no longer in use and is not edited. Delete it."] if left else []


def preview(typed: str, also: str, report: ProgressCallback = lambda *progress: None) -> ErasurePreview:
    def step(stage: str, done: int, total: int | None) -> None:
        report(stage, done, total)
        yield_to_loop()

    found = PersonSearch(clean_email(typed), _phrases(also), step).run()
    result = ErasurePreview(found.email, list(found.also), sorted(found.details), erasure.last_id(reader()))
    for batch in found.batches():
        planned = found.plan(reader(), batch)
        result.documents += len(planned.changed_owners)
        result.bodies += len(planned.bodies)
        result.withheld += len(planned.withheld)
        result.add(*planned.redactors.values())
        step("Reading documents", result.documents, len(found.events))
    for rejection_id in found.rejection_ids:
        held, row = reader().get(HeldBody, rejection_id), reader().get(Rejection, rejection_id)
        if held and row:
            body, redactors = found.plan_held(reader(), held.body)
            result.bodies += body != held.body
            result.unrecoverable += bool(body != held.body and row.held_bytes and not (row.recovered_at or held.edited))
            result.add(*redactors)
        step("Reading rejections", 0, None)
    result.add(found.plan_replies_and_incidents(reader())[2])
    return result


def request(typed: str, also: str = "") -> int:
    """Stores the request as a row, so that the erasure is finished even if this process dies. Returns its id."""
    email, phrases = clean_email(typed), _phrases(also)
    row = Erasure(sealed=_seal(email, phrases, []), requested_at=datetime.now(UTC), requested_by=actor())
    with write_transaction() as session:
        for other in erasure.unfinished(session):
            if json.loads(vault().decrypt(other.sealed or "") or "[]")[:2] == [email, phrases]:
                raise _UnderWayError(other.id)
        changes.require_seen(erasure.last_id(session), _ERASED_SINCE)
        session.add(row)
        session.flush()
        audit.record(session, Action.ERASURE, f"Asked to erase one person (erasure {row.id})")
    return row.id


def erase_now(typed: str, report: ProgressCallback, *, also: str = "") -> Erasure:
    try:
        erasure_id = request(typed, also)
    except _UnderWayError as error:
        erasure_id = error.erasure_id
    while True:
        run_pending(report)
        if (erasure := reader().get_one(Erasure, erasure_id, populate_existing=True)).finished_at:
            return erasure
        report("Waiting for the server, which is erasing", 0, None)
        time.sleep(0.2)


def latest() -> list[ErasureLine]:
    withheld = edited_bodies.withheld_ids(reader())
    rows = erasure.latest_erasures(reader(), limit=20)
    return [ErasureLine(row, len(withheld.intersection(row.withheld_event_ids))) for row in rows]


def run_pending(report: ProgressCallback = lambda *progress: None) -> None:
    if not erasure.unfinished(reader()):
        return
    with leases.claimed("erasure", seconds=_LEASE_SECONDS) as claim:
        while claim and (waiting := erasure.unfinished(reader())):
            _ErasureRun(waiting[0], claim, report).run()


def _phrases(typed: str) -> list[str]:
    phrases = list(dict.fromkeys(filter(None, map(str.strip, re.split("[,;\n]", typed)))))
    if len(phrases) > _MOST_ALSO or not all(1 < len(joined(phrase)) <= 60 for phrase in phrases):
        raise InputError(
            f"Give up to {_MOST_ALSO} other names or numbers, of 2 to 60 letters each, with commas between."
        )
    return phrases


def _seal(email: str, also: list[str], details: list[str]) -> str:
    return vault().encrypt(json.dumps([email, also, *details]))


class _ErasureRun:
    def __init__(self, erasure: Erasure, claim: leases.Claim, report: ProgressCallback) -> None:
        self._id = erasure.id
        self._claim = claim
        self._report = report
        email, *rest = json.loads(vault().decrypt(erasure.sealed or "") or '[""]')
        # A request stored in database format 1 has no `also` list.
        also = rest.pop(0) if rest and isinstance(rest[0], list) else []
        self._found = PersonSearch(email, also, self._step, rest)

    def run(self) -> None:
        if (found := self._found).email:
            found.run()
            with self._saving() as (_, row):
                # Saves the names found, because editing destroys their source and an interrupted run needs them again.
                row.sealed = _seal(found.email, list(found.also), list(found.details))
            self._edit_rejections()
            self._edit_documents()
            self._edit_the_rest()
            self._purge_disk_copies()
        with self._saving() as (session, row):
            row.sealed, row.finished_at, row.failed = None, datetime.now(UTC), not found.email
            outcome = (
                "failed: the key changed" if row.failed else f"edited {documents_and_bodies(row.documents, row.bodies)}"
            )
            audit.record(session, Action.ERASURE, f"Erasure {self._id} {outcome}")
        checkpoint_wal()

    def _edit_rejections(self) -> None:
        for rejection_id in self._found.rejection_ids:
            with self._saving() as (session, row):
                held = session.get(HeldBody, rejection_id)
                if held and (body := self._found.plan_held(session, held.body)[0]) != held.body:
                    self._suppress_for_claimed_owner(session, held.body)
                    held.body, held.edited, row.bodies = body, True, row.bodies + 1
            self._step("Editing rejections", 0, None)

    def _suppress_for_claimed_owner(self, session: Session, body: bytes) -> None:
        """Gets a rejected body's retries edited too. Adds only the address, as a forgery can claim any document."""
        if mentions(body, self._found.email) and (owner := owner_of(read_envelope(body).document_id, fact_of(body))):
            suppression = suppression_lists.suppressions_of(session, [owner]).get(owner, SuppressionList(owner))
            suppression.add_email(self._found.email)
            suppression_lists.save_suppressions(session, [suppression])

    def _edit_documents(self) -> None:
        done = 0
        for batch in self._found.batches():
            with self._saving() as (session, row):
                edits.apply(session, planned := self._found.plan(session, batch))
                row.documents += len(planned.changed_owners)
                row.bodies += len(planned.bodies)
                if planned.withheld:
                    row.withheld_event_ids = sorted({*row.withheld_event_ids, *planned.withheld})
                rows.mark_words_stale(session, batch)
                rows.refold(session, batch)
                subjects.refold(session, batch)
            done += len(batch)
            self._step("Editing documents", done, len(self._found.events))

    def _edit_the_rest(self) -> None:
        with self._saving() as (session, row):
            webhook_scopes.forget_sender(session, self._found.email)
            replies, reasons, _ = self._found.plan_replies_and_incidents(session)
            destinations.save_replies(session, replies)
            for incident_id, reason in reasons.items():
                session.get_one(Incident, incident_id).resolution = reason
            is_merging = bool(row.documents) and search_segments.merge_segments(session, is_first=True)
        while is_merging:
            self._step("Rewriting the search index", 0, None)
            with write_transaction() as session:
                is_merging = search_segments.merge_segments(session, is_first=False)
        rows.delete_unused_words(self._claim.keep_alive)

    def _purge_disk_copies(self) -> None:
        if backup_files.delete_all():
            audit.record_and_commit(Action.ERASURE, f"Erasure {self._id} deleted the copy from before the last upgrade")
        while not checkpoint_wal():
            self._step("Waiting for a long read of the database, such as a backup", 0, None)
            time.sleep(2)

    @contextmanager
    def _saving(self) -> Iterator[tuple[Session, Erasure]]:
        with write_transaction() as session:
            self._claim.renew(session)
            yield session, session.get_one(Erasure, self._id)

    def _step(self, stage: str, done: int, total: int | None) -> None:
        self._claim.keep_alive()
        self._report(stage, done, total)
        yield_to_loop()
