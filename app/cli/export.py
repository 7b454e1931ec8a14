"""Commands that write a whole list to standard output."""

import sys

import click

from app.cli.context import installation
from app.core.rules.access import Access

format_option = click.option(
    "--format", "form", type=click.Choice(["csv", "jsonl"], case_sensitive=False), default="csv"
)
environment_option = click.option(
    "--environment", type=click.Choice(["Live", "Test"], case_sensitive=False), help="Both, unless given."
)


@click.group()
def export() -> None:
    """Write a list as CSV or JSON Lines."""


@export.command("documents")
@format_option
@environment_option
@click.option("--search", default="", help="As in the search box.")
@click.option("--status", default="")
@click.option("--sender", default="", metavar="EMAIL")
@click.option("--attention", default="", help="bounced, check_failed, send_failed, expiring or idle.")
@click.option(
    "--date", default="created", help="What --since and --until apply to: also sent, viewed, completed, declined."
)
@click.option("--since", default="", metavar="YYYY-MM-DD")
@click.option("--until", default="", metavar="YYYY-MM-DD")
def export_documents(form: str, environment: str | None, search: str, **filters: str) -> None:
    """Write the matching documents."""
    from app.boldsign.facts import Environment
    from app.documents import exports, queries

    with installation(Access.READ) as now:
        wanted = queries.document_filter(filters, Environment(environment) if environment else None, now=now)
        sys.stdout.buffer.writelines(exports.of_documents(search, wanted, exports.Format(form)))


@export.command("events")
@format_option
@environment_option
@click.option("--type", "type_name", help="An event type, such as Signed.")
@click.option("--document", "document_id", metavar="ID")
def export_events(form: str, environment: str | None, type_name: str | None, document_id: str | None) -> None:
    """Write the matching events."""
    from app.boldsign.facts import Environment
    from app.documents import exports, feed

    with installation(Access.READ):
        chosen = Environment(environment) if environment else None
        wanted = feed.event_filter(environment=chosen, type_name=type_name, document_id=document_id)
        sys.stdout.buffer.writelines(exports.of_events(wanted, exports.Format(form)))
