"""Commands for users and API tokens."""

import click

from app.cli.context import installation, read_hidden, say
from app.rules.roles import Role

role_option = click.option("--role", required=True, type=click.Choice(Role, case_sensitive=False))


@click.group()
def user() -> None:
    """Manage the people who can log in."""


@user.command("add")
@click.argument("email")
@role_option
@click.option("--password-stdin", is_flag=True, help="Read the password from standard input.")
def add_user(email: str, role: Role, password_stdin: bool) -> None:
    """Add a user."""
    from app.services import users

    password = read_hidden("password", from_stdin=password_stdin)
    with installation() as now:
        say(f"Added {users.add(email, role, password, now=now).email} as {role}.")


@click.group()
def token() -> None:
    """Manage tokens for the JSON API."""


@token.command("add")
@click.argument("name")
@role_option
def add_token(name: str, role: Role) -> None:
    """Print a new API token. It cannot be shown again."""
    from app.services import tokens

    with installation() as now:
        click.echo(tokens.add(name, role, now=now))
