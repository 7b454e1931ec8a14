import click

from app.cli.context import installation
from app.core.rules.access import AccessMode
from app.core.rules.wording import listed

_COLOURS = {"ok": "green", "warning": "yellow", "problem": "red"}


@click.command()
def doctor() -> None:
    """Check the set-up and say how to mend it. Fails on a problem, but not on a warning."""
    from app.operations.doctor import Level, run_checks

    problems: dict[str, None] = {}
    with installation(AccessMode.READ, warns=False):
        for name, (level, finding, remedy) in run_checks():
            click.echo(f"{click.style(f'{level:8}', fg=_COLOURS[level])} {name:11} {finding}")
            if remedy:
                click.echo(f"{'':21}{remedy}")
            if level is Level.PROBLEM:
                problems[name] = None
    if problems:
        raise click.ClickException(f"To mend: {listed(list(problems), most=len(problems))}.")
