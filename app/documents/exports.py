"""Whole lists as CSV or JSON Lines, read a page at a time so that memory stays flat."""

import csv
import io
from collections.abc import Iterator, Sequence
from datetime import datetime
from enum import StrEnum
from typing import Any

import msgspec

from app.boldsign.facts import Signer, SignerType
from app.core import audit
from app.core.concurrency import yield_to_loop
from app.core.rules.audit import Action
from app.core.rules.paging import iter_pages
from app.core.rules.wording import listed
from app.core.store.transactions import reader
from app.documents import feed, queries
from app.documents.rules.filters import DocumentFilter
from app.documents.rules.record import current_signers
from app.documents.rules.state import fold
from app.documents.store.documents import Document
from app.events.rules.filters import EventFilter
from app.events.store.facts import facts_of_documents

_PAGE_SIZE = 200
_FOLDED_AT_ONCE = 25
_DOCUMENT_COLUMNS = (
    "id title status environment sender_name sender_email signer_names signer_count signed_count "
    "created_at sent_at viewed_at completed_at declined_at expires_at signer_emails signers"
).split()
_EVENT_COLUMNS = "id type environment created_at received_at document_id title sentence webhook".split()


class ExportFormat(StrEnum):
    CSV = "csv"
    JSON_LINES = "jsonl"

    @property
    def mimetype(self) -> str:
        return "text/csv" if self is ExportFormat.CSV else "application/jsonl"


class _ExportedSigner(msgspec.Struct):
    name: str
    email: str
    type: SignerType
    status: str
    members: list["_ExportedSigner"]

    @classmethod
    def of(cls, row: Signer) -> "_ExportedSigner":
        return cls(row.person.name, row.person.email, row.type, row.status, [cls.of(one) for one in row.members])

    def __str__(self) -> str:
        members = ", ".join(map(str, self.members))
        return " ".join(filter(None, (self.name, self.email and f"<{self.email}>", members and f"({members})")))


def of_documents(filters: DocumentFilter, form: ExportFormat) -> Iterator[bytes]:
    pages = iter_pages(lambda cursor: queries.list_documents(filters, cursor=cursor, limit=_PAGE_SIZE).page)
    rows = (
        _document_rows(page[start : start + _FOLDED_AT_ONCE])
        for page in pages
        for start in range(0, len(page), _FOLDED_AT_ONCE)
    )
    audit.record_and_commit(Action.EXPORT, f"Exported documents as {form.upper()}")
    return _encode(_DOCUMENT_COLUMNS, rows, form)


def of_events(filters: EventFilter, form: ExportFormat) -> Iterator[bytes]:
    pages = iter_pages(lambda cursor: feed.list_events(filters, cursor=cursor, limit=_PAGE_SIZE))
    rows = (
        [
            [e.boldsign_id, e.type, e.environment, e.created_at, e.received_at, e.document_id, title, sentence, webhook]
            for e, sentence, title, webhook in feed.lines_for(page)
        ]
        for page in pages
    )
    audit.record_and_commit(Action.EXPORT, f"Exported events as {form.upper()}")
    return _encode(_EVENT_COLUMNS, rows, form)


def _document_rows(documents: Sequence[Document]) -> list[list[Any]]:
    """A document's row holds only the first few names, so its signers come from its facts."""
    facts, rows = facts_of_documents(reader(), [document.boldsign_id for document in documents]), []
    for document in documents:
        # Retention may have dropped the document since it was listed.
        if own := facts.get(document.boldsign_id):
            signers = [_ExportedSigner.of(row) for row in current_signers(fold(own))]
            names = [name for signer in signers if (name := signer.name or signer.email)]
            emails = (one.email for signer in signers for one in (signer, *signer.members) if one.email)
            values = {
                "id": document.boldsign_id,
                "signer_names": listed(names, most=len(names)),
                "signer_emails": "; ".join(emails),
                "signers": signers,
            }
            rows.append([values[name] if name in values else getattr(document, name) for name in _DOCUMENT_COLUMNS])
    return rows


def _encode(columns: Sequence[str], pages: Iterator[list[list[Any]]], form: ExportFormat) -> Iterator[bytes]:
    if form is ExportFormat.CSV:
        # Excel reads UTF-8 only after a byte order mark.
        yield b"\xef\xbb\xbf" + _csv([[f"{name}_utc" if name.endswith("_at") else name for name in columns]])
    for rows in pages:
        if form is ExportFormat.CSV:
            yield _csv(rows)
        else:
            yield msgspec.json.Encoder().encode_lines([dict(zip(columns, row, strict=True)) for row in rows])
        yield_to_loop()


def _csv(rows: list[list[Any]]) -> bytes:
    text = io.StringIO()
    # Quotes every cell, so that an Excel that splits on semicolons cannot start a new cell inside a title.
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows([map(_cell, row) for row in rows])
    return text.getvalue().encode()


def _cell(value: object) -> object:
    if isinstance(value, datetime):
        return f"{value:%Y-%m-%d %H:%M:%S}"
    if isinstance(value, list):
        value = "; ".join(map(str, value))
    # The apostrophe stops a spreadsheet from running the value as a formula.
    return f"'{value}" if isinstance(value, str) and value.startswith(tuple("=+-@\t\r＝＋－＠")) else value
