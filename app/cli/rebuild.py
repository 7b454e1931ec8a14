import click

from app.cli.context import installation, progress_bars, say
from app.core.rules.wording import plural


@click.command()
def rebuild() -> None:
    """Derive documents and timelines afresh from what is stored. Safe while serving."""
    from app.documents.rebuild import rebuild_all

    with installation(), progress_bars() as report:
        documents = rebuild_all(report)
    say(f"Rebuilt {plural(documents, 'document')}.")
