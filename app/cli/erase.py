import sys
from typing import TYPE_CHECKING

import click

from app.cli.context import installation, progress_bars, say
from app.core.rules.wording import documents_and_bodies

if TYPE_CHECKING:
    from app.privacy.erasure import ErasurePreview


@click.command()
@click.argument("email")
@click.option("--also", multiple=True, metavar="TEXT", help="A nickname, spelling or number to remove too.")
@click.option("--yes", is_flag=True, help="Do not preview and ask first.")
def erase(email: str, also: tuple[str, ...], yes: bool) -> None:
    """Remove one person's name, email, phone and messages from all that is stored. It cannot be undone."""
    from app.core import backup_files
    from app.privacy import erasure

    with installation() as location:
        if not yes:
            with progress_bars() as report:
                preview = erasure.preview(email, ",".join(also), report)
            _show(preview)
            if not sys.stdin.isatty():
                raise click.ClickException("Nothing was erased: give --yes to go ahead.")
            click.confirm("Erase this person for good?", abort=True, err=True)
        copies = backup_files.pre_upgrade_copies()
        with progress_bars() as report:
            done = erasure.erase_now(email, report, also=",".join(also))
        if done.failed:
            raise click.ClickException("Nothing was erased: the server has another key than this command.")
        edited = documents_and_bodies(done.documents, done.bodies)
        say(
            f"Erased them from {edited}."
            if done.documents or done.bodies
            else f"No document or body in {location} has that address."
        )
        if done.withheld_event_ids:
            say(erasure.withheld_note(len(done.withheld_event_ids)))
        for note in (
            *(f"Deleted {path}, the copy from before the last upgrade." for path in copies),
            *erasure.unedited_database_notes(),
        ):
            say(note)


def _show(preview: "ErasurePreview") -> None:
    who = ", ".join([preview.email, *preview.details, *preview.also])
    say(f"This removes {_printable(who)} from {documents_and_bodies(preview.documents, preview.bodies)}.")
    for old, new in preview.changed.items():
        say(f"- {_printable(old)}\n+ {_printable(new)}")
    for text in sorted(preview.kept):
        say(f"A word of the name stays as an ordinary word, unless you give it with --also: {_printable(text)}")
    for note in preview.notes:
        say(note)


def _printable(text: str) -> str:
    """Replaces unprintable characters, so that signer-supplied text cannot send control codes to the terminal."""
    return "".join(character if character.isprintable() else " " for character in text)
