"""Commands that write a whole list to standard output."""

import sys

import click

from app.cli.context import installation
from app.cli.model_options import ModelCommand, given
from app.core.rules.access import AccessMode

format_option = click.option(
    "--format", "form", type=click.Choice(["csv", "jsonl"], case_sensitive=False), default="csv"
)


@click.group()
def export() -> None:
    """Write a list as CSV or JSON Lines."""


@export.command(
    "documents", cls=ModelCommand, model="app.documents.rules.filters.DocumentFilter", flags={"q": "search"}
)
@format_option
def export_documents(form: str, **options: str | None) -> None:
    """Write the matching documents."""
    from app.core.rules.validation import validated
    from app.documents import exports
    from app.documents.rules.filters import DocumentFilter

    filters = validated(DocumentFilter, given(options))
    with installation(AccessMode.READ):
        sys.stdout.buffer.writelines(exports.of_documents(filters, exports.ExportFormat(form)))


@export.command(
    "events", cls=ModelCommand, model="app.events.rules.filters.EventFilter", flags={"document_id": "document"}
)
@format_option
def export_events(form: str, **options: str | None) -> None:
    """Write the matching events."""
    from app.core.rules.validation import validated
    from app.documents import exports
    from app.events.rules.filters import EventFilter

    filters = validated(EventFilter, given(options))
    with installation(AccessMode.READ):
        sys.stdout.buffer.writelines(exports.of_events(filters, exports.ExportFormat(form)))
