"""Access to the current app's settings, vault, audit actor and per-process state."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

import sqlalchemy as sa
from flask import Flask, current_app, g

from app.config import Settings
from app.core.store.engines import close_connections
from app.core.store.schema import older_format
from app.core.store.transactions import storage_errors
from app.core.vault import Vault
from app.errors import InputError, StorageError

T = TypeVar("T")


def disconnect() -> None:
    close_connections()


def settings() -> Settings:
    config: Settings = current_app.extensions["settings"]
    return config


def location() -> str:
    """Where the data is stored, worded for messages and without credentials."""
    if (path := settings().sqlite_file) is None:
        name = sa.make_url(settings().database_url).database
        return f"the PostgreSQL database “{name}”" if name else "the user's default PostgreSQL database"
    return str(path.parent if path == settings().default_sqlite_file else path)


def free_disk_bytes() -> int | None:
    """None with PostgreSQL, whose disk signwatch cannot see."""
    path = settings().sqlite_file
    return shutil.disk_usage(path.parent).free if path else None


def vault() -> Vault:
    found: Vault = current_app.extensions["vault"]
    return found


def set_actor(name: str) -> None:
    """Names who is acting, for the audit log, until the request, command or job ends."""
    g.actor = name


def actor() -> str:
    return str(g.get("actor", "signwatch"))


def set_seen_versions(versions: list[str]) -> None:
    """Names what the actor's form showed, for `core/changes.py`, until the request ends."""
    g.seen_versions = versions


def seen_versions() -> list[str]:
    return list(g.get("seen_versions", []))


def per_app(create: Callable[[], T]) -> Callable[[], T]:
    """Returns a getter for in-memory state that each app, and so each worker, creates on first use."""

    def get() -> T:
        extensions, name = current_app.extensions, f"per_app.{id(get)}"
        found: T = extensions[name] if name in extensions else extensions.setdefault(name, create())
        return found

    return get


def this_app() -> Flask:
    """The app itself rather than Flask's proxy, for threads that outlive the current context."""
    app: Flask = current_app._get_current_object()  # type: ignore[attr-defined]
    return app


@contextmanager
def background_context(app: Flask) -> Iterator[None]:
    """An app context for work outside a request. Database faults are raised as StorageError."""
    with app.app_context(), storage_errors():
        yield


class OlderFormatError(InputError):
    pass


@contextmanager
def reading_any_format() -> Iterator[None]:
    """Allows reads of a database that awaits an upgrade. A missing table or column raises OlderFormatError."""
    revision = older_format()
    try:
        yield
    except (sa.exc.ProgrammingError, sa.exc.OperationalError, StorageError) as error:
        if revision and ("no such" in str(error) or isinstance(error, sa.exc.ProgrammingError)):
            raise OlderFormatError(
                f"The database is still in format {revision}. Restart the server, or run `signwatch upgrade`."
            ) from None
        raise
