"""Commands that copy or upgrade the whole database."""

import signal
import sys
from pathlib import Path

import click

from app.cli.context import installation, progress_bars, say
from app.core.rules.access import AccessMode
from app.core.rules.wording import plural


@click.command()
def upgrade() -> None:
    """Bring the database up to this version's format, as starting the server does."""
    with installation() as location:
        say(f"The database in {location} is up to date.")


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
def backup(file: Path) -> None:
    """Write a backup of the SQLite database to FILE. Safe while serving."""
    from app.operations import backups, key_check

    # Turns SIGTERM into SystemExit, so that the partly written file is removed.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("Stopped."))
    with installation(AccessMode.READ) as location:
        events = backups.back_up(file)
        say(
            f"Backed up {plural(events, 'event')} from {location} to {file}, and checked the copy. "
            f"It does not hold the key; keep a copy of {key_check.key_location()} apart from it."
        )


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def restore(file: Path) -> None:
    """Restore FILE into an empty SQLite database."""
    from app.config import load_settings
    from app.core import restore_pause
    from app.operations import backups, key_check

    # The target and the backup file are checked first, so that a mistake leaves no empty installation behind.
    backups.restore_target(load_settings())
    with backups.checked(file) as source, installation(AccessMode.CREATE) as location:
        backups.restore(source, say)
        say(f"Restored {file} into {location}. {restore_pause.NOTICE} {restore_pause.REMEDY}")
        if problem := key_check.problem():
            say(f"Warning: {problem}")


@click.command()
def resume() -> None:
    """Let a restored copy notify, send its heartbeat and forward."""
    from app.core import restore_pause

    with installation():
        restore_pause.resume()
    say("Resumed notifications, the heartbeat and forwarding.")


@click.command("copy-to")
@click.argument("url")
def copy_to(url: str) -> None:
    """Move a SQLite installation to the empty PostgreSQL database at URL. Stop the server first."""
    from app.operations import backups, key_check

    with installation() as location:
        with progress_bars() as report:
            totals = backups.copy_to(url, report)
        say(
            f"Copied {plural(totals['events'], 'event')} and {plural(totals['documents'], 'document')}; "
            f"the counts of all {len(totals)} tables agree. Before anything more arrives, set SIGNWATCH_DATABASE_URL "
            f"to that URL and SIGNWATCH_SECRET_KEY to the key in {key_check.key_location()}, and start the server. "
            f"Once it works, delete the SQLite database in {location}: erasure and retention no longer reach it."
        )
