"""Streams a completed document's files from BoldSign's API without storing them."""

from collections.abc import Iterator
from contextlib import ExitStack
from typing import NamedTuple

from app.boldsign import statuses
from app.boldsign.json_values import identifier
from app.core import audit
from app.core.rules.audit import Action
from app.documents import queries
from app.errors import InputError
from app.reconciliation import api_settings

FILES = {"signed": ("download", "signed"), "audit": ("downloadAuditLog", "audit trail")}


class Download(NamedTuple):
    filename: str
    mimetype: str
    chunks: Iterator[bytes]


def open_file(document_id: str, which: str) -> Download:
    document_id = identifier(document_id)
    snapshot, api = queries.record_of(document_id).state.snapshot, api_settings.current()
    if snapshot.status != statuses.COMPLETED:
        raise InputError("Files can be downloaded once everyone has signed.")
    path, label = FILES[which]
    with ExitStack() as stack:
        client = stack.enter_context(api.client_for_one_call())
        chunks = stack.enter_context(client.download(path, document_id, snapshot.on_behalf_of))
        first = next(chunks, b"")
        audit.record_and_commit(Action.DOWNLOAD, f"Downloaded the {label} file of document {document_id}")
        still_open = stack.pop_all()

    def stream() -> Iterator[bytes]:
        with still_open:
            yield first
            yield from chunks

    # Several files may come as a ZIP, and BoldSign does not document the content type.
    kind = "zip" if first.startswith(b"PK") else "pdf"
    return Download(f"{snapshot.title[:100] or document_id} {label}.{kind}", f"application/{kind}", stream())
