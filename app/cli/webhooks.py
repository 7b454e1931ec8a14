import click

from app.cli.context import installation, read_hidden, say
from app.core.rules.access import AccessMode


@click.group()
def webhook() -> None:
    """Manage webhooks and their secrets."""


@webhook.command("add")
@click.argument("name")
def add(name: str) -> None:
    """Add a webhook and print its URL path."""
    from app.receiving import webhooks

    with installation(AccessMode.CREATE):
        click.echo(webhooks.add(name).path)


@webhook.command("list")
def list_webhooks() -> None:
    """Print each webhook's name, URL path and state in Live."""
    from app.alerting import webhook_health

    with installation(AccessMode.READ):
        for one, live, _ in webhook_health.of_webhooks():
            click.echo(f"{one.name}\t{one.path}\t{'retired' if one.retired_at else live.state}")


@webhook.command("set-secret")
@click.argument("name")
@click.option("--secret-stdin", is_flag=True, help="Read the secret from standard input.")
def set_secret(name: str, secret_stdin: bool) -> None:
    """Add a secret, and recover the held deliveries that it verifies."""
    from app.alerting import incidents
    from app.operations import key_check
    from app.receiving import webhooks

    with installation(AccessMode.CREATE):
        key_check.require_servers_key()
        found = webhooks.find(name)
        pasted = read_hidden("secret", from_stdin=secret_stdin)
        saved = webhooks.add_secret(found.id, pasted)
        if saved.recovered:
            incidents.after_recovery(found.id)
    say(saved.summary)
