"""Commands for users and API tokens."""

import click

from app.cli.context import installation, read_hidden, say
from app.core.rules.access import AccessMode
from app.core.rules.roles import Role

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
    from app.users import management

    password = read_hidden("password", from_stdin=password_stdin)
    with installation(AccessMode.CREATE):
        say(f"Added {management.add(email, role, password).email} as {role}.")


@user.command("list")
def list_users() -> None:
    """Print each user's email, role and state."""
    from app.users import management

    with installation(AccessMode.READ):
        for one in management.list_users():
            click.echo(f"{one.email}\t{one.role}\t{'disabled' if one.disabled_at else 'enabled'}")


@user.command("reset-password")
@click.argument("email")
@click.option("--password-stdin", is_flag=True, help="Read the password from standard input.")
def reset_password(email: str, password_stdin: bool) -> None:
    """Set a new password, and end that user's logins."""
    from app.users import management

    with installation():
        changed = management.set_password(management.find(email).id, read_hidden("password", from_stdin=password_stdin))
    say(f"Set the password of {changed.email}.{' They are still disabled.' if changed.disabled_at else ''}")


@click.group()
def token() -> None:
    """Manage tokens for the JSON API."""


@token.command("add")
@click.argument("name")
@role_option
def add_token(name: str, role: Role) -> None:
    """Print a new API token. It cannot be shown again."""
    from app.users import tokens

    with installation(AccessMode.CREATE):
        click.echo(tokens.add(name, role))


@token.command("list")
def list_tokens() -> None:
    """Print each token's name and role."""
    from app.users import tokens

    with installation(AccessMode.READ):
        for one in tokens.list_tokens():
            click.echo(f"{one.name}\t{one.role}")


@token.command("revoke")
@click.argument("name")
def revoke_token(name: str) -> None:
    """Stop a token working, at once."""
    from app.users import tokens

    with installation():
        say(f"Revoked the token {tokens.revoke(name).name}.")
