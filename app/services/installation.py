"""This installation: its settings, its key, and getting its database ready."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import wraps
from typing import TypeVar

from flask import Flask, current_app

from app.config import Settings
from app.errors import InputError
from app.services import restored
from app.services.vault import Vault, stored_key
from app.store import schema
from app.store.engines import close_connections, init_database
from app.store.webhooks import DEFAULT_WEBHOOK, Webhook, webhook_names
from app.store.writing import storage_errors, write_transaction

T = TypeVar("T")

_MIGRATION_TIMEOUT = 120


def install(app: Flask, config: Settings, *, now: datetime) -> None:
    """Safe when several processes start together: they take turns, and the later ones find nothing to do."""
    app.extensions["settings"] = config
    try:
        init_database(app, config.database_url)
        given = config.signwatch_secret_key
        key = given.get_secret_value() if given else stored_key(config.signwatch_data_dir)
    except OSError as error:
        raise InputError(f"Cannot use {error.filename}: {error.strerror}. Check SIGNWATCH_DATA_DIR.") from error
    app.extensions["vault"] = Vault(key)
    with app.app_context():
        app.secret_key = vault().derive("cookies")
        prepare_database(now=now)
        disconnect()


def prepare_database(*, now: datetime) -> None:
    schema.upgrade(before=lambda revision: None)
    with write_transaction(timeout=_MIGRATION_TIMEOUT) as session:
        if not webhook_names(session):
            session.add(Webhook(name=DEFAULT_WEBHOOK, created_at=now))
        restored.notice_restore(session, now=now)


def disconnect() -> None:
    close_connections()


def settings() -> Settings:
    config: Settings = current_app.extensions["settings"]
    return config


def vault() -> Vault:
    found: Vault = current_app.extensions["vault"]
    return found


def per_app(create: Callable[[], T]) -> Callable[[], T]:
    """For state kept in memory: each app, and so each worker, makes its own on first use."""
    name = f"{create.__module__}.{create.__name__}"

    @wraps(create)
    def get() -> T:
        extensions = current_app.extensions
        found: T = extensions[name] if name in extensions else extensions.setdefault(name, create())
        return found

    return get


def this_app() -> Flask:
    """The app itself rather than Flask's proxy, for threads that outlive the current context."""
    app: Flask = current_app._get_current_object()  # type: ignore[attr-defined]
    return app


@contextmanager
def working_in(app: Flask) -> Iterator[None]:
    """For work outside a request. A fault of the database comes out as StorageError."""
    with app.app_context(), storage_errors():
        yield
