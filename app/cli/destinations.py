"""Commands for destinations."""

from typing import Any

import click

from app.cli.context import installation, read_hidden, say
from app.core.rules.access import Access


@click.group()
def destination() -> None:
    """Manage the services that events are forwarded to."""


@destination.command("add")
@click.argument("name")
@click.argument("url")
@click.option("--webhook", "webhooks", multiple=True, help="All, unless given. Repeat for several.")
@click.option("--environment", "environments", multiple=True, default=["Live"], help="Live or Test. Repeat for both.")
@click.option("--type", "types", multiple=True, help="An event type. All, unless given.")
@click.option("--header", "headers", multiple=True, metavar="'NAME: VALUE'")
@click.option("--secret-stdin", is_flag=True, help="Sign with a secret of its own, read from standard input.")
@click.option("--timeout", "timeout_seconds", default=10, help="In seconds.")
@click.option("--rate", "per_second", type=int, help="At most this many events a second.")
@click.option("--retry-days", default=14)
def add(secret_stdin: bool, **given: Any) -> None:
    """Forward events that arrive from now on to URL."""
    from app.forwarding import destinations
    from app.receiving import webhooks

    secret = webhooks.clean_secret(read_hidden("secret", from_stdin=True)) if secret_stdin else ""
    with installation(Access.CREATE):
        saved = destinations.save(destinations.Draft(**given, secret=secret))
    say(f"Forwarding {' and '.join(saved.environments)} events to {saved.name}.")


@destination.command("list")
def list_destinations() -> None:
    """Print each destination's name, host, state, backlog and failed events."""
    from app.forwarding import status

    with installation(Access.READ):
        for one in status.of_all():
            click.echo(f"{one.destination.name}\t{one.destination.shown_url}\t{one.state}\t{one.backlog}\t{one.failed}")
