"""The `signwatch` command. Subcommands import lazily, so `--help` is quick and `serve` can apply gevent's patches."""

import re
import sys

import click

from app.cli import backups, demo, destinations, doctor, erase, export, rebuild, reconcile, serve, users, webhooks
from app.errors import SignwatchError, UnchangedError

# Click quotes what it cannot place, which may be a URL's login, or the rest of a password that has a space in it.
_PRIVATE = re.compile(r"(?<=://)\S*(?=@)|(?<=extra argument \().*(?=\))|(?<=extra arguments \().*(?=\))")


@click.group(
    commands=[
        serve.serve,
        demo.demo,
        reconcile.reconcile,
        doctor.doctor,
        users.user,
        users.token,
        webhooks.webhook,
        rebuild.rebuild,
        erase.erase,
        backups.upgrade,
        backups.backup,
        backups.restore,
        backups.resume,
        backups.copy_to,
        export.export,
        destinations.destination,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "show_default": True, "max_content_width": 100},
)
@click.version_option(package_name="signwatch")
def cli() -> None:
    """A self-hosted monitor for BoldSign webhooks. Settings come from the environment or .env."""


def main() -> None:
    try:
        sys.exit(cli(standalone_mode=False))
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(error.exit_code)
    except click.ClickException as error:
        # Prints one line, where Click's default error output takes several.
        click.echo(f"Error: {_PRIVATE.sub('…', ' '.join(error.format_message().split()))}", err=True)
        sys.exit(error.exit_code)
    except UnchangedError as error:
        click.echo(error, err=True)
    except SignwatchError as error:
        sys.exit(f"Error: {error}")
    except click.Abort:
        sys.exit("Stopped.")
