"""Helpers shared by commands: opening the installation, messages, hidden input and progress bars."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import click

from app.core.rules.access import AccessMode


@contextmanager
def installation(access: AccessMode = AccessMode.WRITE, *, warns: bool = True) -> Iterator[str]:
    """Opens the configured installation, and yields its database location for use in messages."""
    from flask import Flask

    from app.config import doubtful_settings, load_settings
    from app.core.context import background_context, disconnect, location, reading_any_format, set_actor
    from app.operations import key_check
    from app.operations.bootstrap import install

    app, settings = Flask("signwatch"), load_settings()
    # Warns before opening, because a misspelt setting may be why the installation is not found.
    for warning in doubtful_settings():
        say(f"Warning: {warning}")
    install(app, settings, access, say)
    with background_context(app):
        set_actor("command line")
        try:
            with reading_any_format():
                if warns and (problem := key_check.problem()):
                    say(f"Warning: {problem}")
                yield location()
        finally:
            disconnect()


def say(message: str) -> None:
    """Prints to standard error, which keeps standard output for the command's result."""
    click.echo(message, err=True)


def read_hidden(what: str, *, from_stdin: bool) -> str:
    """Reads a secret from standard input or a hidden prompt, since other local users can see arguments."""
    if from_stdin:
        try:
            return sys.stdin.buffer.read(64 * 1024).decode("utf-8-sig")
        except UnicodeDecodeError:
            raise click.ClickException(f"The {what} is not UTF-8 text. Save it again as UTF-8.") from None
    if not sys.stdin.isatty():
        raise click.UsageError(f"Give --{what}-stdin to read the {what} from standard input.")
    return str(click.prompt(what.capitalize(), hide_input=True, err=True))


@contextmanager
def progress_bars() -> Iterator[Callable[[str, int, int | None], None]]:
    """Yields `report(stage, done, total)`. The bars show only on a terminal."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress, TaskID

    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=console, disable=not console.is_terminal) as bars:
        tasks: dict[str, TaskID] = {}

        def report(stage: str, done: int, total: int | None) -> None:
            if stage not in tasks:
                tasks[stage] = bars.add_task(stage, total=total)
            bars.update(tasks[stage], completed=done, total=total)

        yield report
