"""Every document that one email address has been on."""

from typing import NamedTuple

from app.boldsign.signer_rows import is_finished
from app.core.rules.paging import Page, cursor_id, page_of
from app.core.rules.validation import clean_email
from app.core.store.transactions import reader
from app.documents.rules.record import DocumentRecord, build_record
from app.documents.rules.search import whole_address
from app.documents.rules.signer_progress import SignerProgress
from app.documents.store.documents import Document, documents_by_id
from app.documents.store.search import matching_documents
from app.errors import InputError
from app.events.store.facts import facts_of_documents

_PAGE_SIZE = 25
_MAX_OPEN = 50


class Involvement(NamedTuple):
    document: Document
    # None if the person holds none of the document's slots.
    progress: SignerProgress | None
    role: str


class PersonDetail(NamedTuple):
    email: str
    name: str
    awaiting: list[Involvement]
    page: Page[Involvement]


def detail(typed: str, *, cursor: str | None) -> PersonDetail:
    email = clean_email(typed)
    words, below = whole_address(email), cursor_id(cursor)
    latest = [row_id for row_id, _ in matching_documents(reader(), words, below=below, limit=_PAGE_SIZE + 1)]
    # Usually the first page holds all of the person's documents, so open ones need no second search.
    has_more = cursor or len(latest) > _PAGE_SIZE
    still_open = matching_documents(reader(), words, only_open=True, limit=_MAX_OPEN) if has_more else []
    rows = documents_by_id(reader(), sorted({*latest, *(row_id for row_id, _ in still_open)}, reverse=True))
    facts = facts_of_documents(reader(), [row.boldsign_id for row in rows])
    involved = {row.id: _involvement(email, row, build_record(facts[row.boldsign_id])) for row in rows}
    signers = [one.progress.signer for one in involved.values() if one.progress]
    people = [one.person for signer in signers for one in signer.with_members]
    return PersonDetail(
        email,
        next((person.name for person in people if person.email.lower() == email), ""),
        [one for one in involved.values() if one.progress and one.progress.is_due],
        page_of(latest, _PAGE_SIZE, lambda row_id: (row_id,)).map(involved.__getitem__),
    )


def _involvement(email: str, row: Document, record: DocumentRecord) -> Involvement:
    snapshot = record.state.snapshot
    own = [p for p in record.signers if any(one.person.email.lower() == email for one in p.signer.with_members)]
    if own:
        progress = max(own, key=lambda progress: progress.is_due)
        member = progress.finished_by
        if progress.signer.members and is_finished(progress.signer) and not (member and member.email.lower() == email):
            return Involvement(
                row, None, f"{progress.stage.label} by {member.label if member else 'one of their group'}"
            )
        return Involvement(row, progress, "Signer")
    if any(
        entry.type == "Reassigned" and entry.actor and entry.actor.email.lower() == email for entry in record.timeline
    ):
        return Involvement(row, None, "Reassigned it")
    if email in (snapshot.sender.email.lower(), snapshot.on_behalf_of.lower()):
        return Involvement(row, None, "Sender")
    is_copied = any(person.email.lower() == email for person in snapshot.cc)
    return Involvement(row, None, "Copied" if is_copied else "Named earlier, or in its details")


def known_email(query: str) -> str | None:
    """The query as an email address, if some document contains exactly that address."""
    try:
        email = clean_email(query)
    except InputError:
        return None
    return email if matching_documents(reader(), whole_address(email), limit=1) else None
