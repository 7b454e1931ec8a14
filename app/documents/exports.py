"""Whole lists as CSV or JSON Lines, read a page at a time so that memory stays flat."""

import csv
import io
from collections.abc import Iterator, Sequence
from datetime import datetime
from enum import StrEnum
from typing import Any

import msgspec

from app.core import audit
from app.core.concurrency import yield_to_loop
from app.core.rules.audit import Action
from app.core.rules.paging import iter_pages
from app.documents import feed, queries
from app.documents.rules.filters import DocumentFilter
from app.events.rules.filters import EventFilter

_PAGE_SIZE = 200
_DOCUMENT_COLUMNS = (
    "id title status environment sender_name sender_email signer_names signer_count signed_count "
    "created_at sent_at viewed_at completed_at declined_at expires_at"
).split()
_EVENT_COLUMNS = "id type environment created_at received_at document_id title sentence webhook".split()


class ExportFormat(StrEnum):
    CSV = "csv"
    JSON_LINES = "jsonl"

    @property
    def mimetype(self) -> str:
        return "text/csv" if self is ExportFormat.CSV else "application/jsonl"


def of_documents(filters: DocumentFilter, form: ExportFormat) -> Iterator[bytes]:
    pages = iter_pages(lambda cursor: queries.list_documents(filters, cursor=cursor, limit=_PAGE_SIZE).page)
    rows = (
        [[row.boldsign_id, *(getattr(row, name) for name in _DOCUMENT_COLUMNS[1:])] for row in page] for page in pages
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
    # The apostrophe stops a spreadsheet from running the value as a formula.
    return f"'{value}" if isinstance(value, str) and value.startswith(tuple("=+-@\t\r＝＋－＠")) else value
