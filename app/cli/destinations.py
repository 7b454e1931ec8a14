import click

from app.cli.context import installation, read_hidden, say
from app.cli.model_options import ModelCommand, given
from app.core.rules.access import AccessMode

_FLAGS = {
    **{f"{flag}s": flag for flag in ("webhook", "environment", "type")},
    "timeout_seconds": "timeout",
    "per_second": "rate",
    "secret": None,
    "forget_secret": None,
}


@click.group()
def destination() -> None:
    """Manage the services that events are forwarded to."""


@destination.command("add", cls=ModelCommand, model="app.forwarding.rules.settings.DestinationSettings", flags=_FLAGS)
@click.argument("name")
@click.argument("url")
@click.option("--header", "headers", multiple=True, metavar="'NAME: VALUE'")
@click.option("--secret-stdin", is_flag=True, help="Sign with a secret of its own, read from standard input.")
def add(secret_stdin: bool, headers: tuple[str, ...], **options: object) -> None:
    """Forward events that arrive from now on to URL. Repeat an option to give several values."""
    from app.core.rules.validation import validated
    from app.forwarding import destinations
    from app.forwarding.rules.destinations import read_headers
    from app.forwarding.rules.settings import DestinationSettings
    from app.operations import key_check
    from app.receiving import webhooks

    secret = webhooks.clean_secret(read_hidden("secret", from_stdin=True)) if secret_stdin else ""
    settings = validated(DestinationSettings, given(options) | {"secret": secret, "headers": read_headers(headers)})
    with installation(AccessMode.CREATE):
        key_check.require_servers_key()
        saved = destinations.save(settings)
    say(f"Forwarding {' and '.join(saved.environments)} events to {saved.name}.")


@destination.command("list")
def list_destinations() -> None:
    """Print each destination's name, host, state, backlog and failed events."""
    from app.forwarding import status

    with installation(AccessMode.READ):
        for one in status.of_all():
            click.echo(f"{one.destination.name}\t{one.destination.shown_url}\t{one.state}\t{one.backlog}\t{one.failed}")
