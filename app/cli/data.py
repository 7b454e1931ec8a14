"""Commands that work on what is stored."""

import click

from app.cli.context import installation, progress_bars, say
from app.rules.wording import plural


@click.command()
def rebuild() -> None:
    """Derive documents and timelines afresh from what is stored. Safe while serving."""
    from app.services import timelines

    with installation(), progress_bars() as report:
        documents = timelines.rebuild(report)
    say(f"Rebuilt {plural(documents, 'document')}.")
