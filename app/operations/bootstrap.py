"""Opens an installation: finds its key, and creates or upgrades its database if the caller may."""

import secrets
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path

from flask import Flask

from app.config import Settings
from app.core import backup_files, restore_pause
from app.core.context import background_context, disconnect, location, settings, vault
from app.core.rules.access import AccessMode
from app.core.rules.wording import duration
from app.core.store import prerequisites, schema
from app.core.store.engines import init_database
from app.core.store.transactions import reader, write_transaction
from app.core.vault import KEY_FILE, Vault, create_key, read_key
from app.errors import InputError, NotFoundError
from app.events.store.webhooks import DEFAULT_WEBHOOK, Webhook, webhook_names

Warn = Callable[[str], None]

# Seconds to wait for the write lock, which another process may hold for a whole upgrade.
_TIMEOUT = 120


def install(app: Flask, config: Settings, access: AccessMode, warn: Warn) -> None:
    """Attaches the settings, key and database to `app`. Safe when several processes start at the same time."""
    app.extensions["settings"] = config
    try:
        with background_context(app):
            _attach(app, config, access, warn)
            try:
                app.secret_key = vault().derive("cookies")
                if not config.sqlite_file:
                    prerequisites.check_postgresql(reader().connection())
                if access < AccessMode.CREATE:
                    _check_exists()
                if access > AccessMode.READ:
                    prepare_database(warn)
            finally:
                disconnect()
    except OSError as error:
        raise InputError(
            f"Cannot use {error.filename}: {error.strerror}. Check SIGNWATCH_DATA_DIR, and run this as the server's "
            "user, who must own that folder and its files."
        ) from error


def _attach(app: Flask, config: Settings, access: AccessMode, warn: Warn) -> None:
    if config.sqlite_file:
        prerequisites.check_sqlite()
    is_missing = bool(config.sqlite_file and not config.sqlite_file.exists())
    if is_missing and access < AccessMode.CREATE:
        raise _no_installation()
    app.extensions["vault"] = Vault(_key(config, access, warn, is_new=is_missing))
    init_database(app, config.database_url)


def prepare_database(warn: Warn, *, keep_copy: bool = True) -> None:
    upgraded: dict[str, Path | None] = {}

    def back_up_before_upgrade(revision: str) -> None:
        wants_copy = keep_copy and settings().sqlite_file
        upgraded[revision] = backup_files.keep_before_upgrade(revision) if wants_copy else None

    schema.upgrade(before=back_up_before_upgrade)
    for revision, copy in upgraded.items():
        kept = f" The way back is {copy}, for {duration(backup_files.PRE_UPGRADE_KEPT)} or until an erasure."
        warn(f"Upgraded the database in {location()} from format {revision} to {schema.head()}.{kept if copy else ''}")
    now = datetime.now(UTC)
    with write_transaction(timeout=_TIMEOUT) as session:
        if is_new := not webhook_names(session):
            session.add(Webhook(name=DEFAULT_WEBHOOK, created_at=now))
        restore_pause.pause_if_restored(session, now=now)
    if is_new:
        warn(f"Created a new installation in {location()}.")


def _check_exists() -> None:
    if not (revision := schema.revision_of(reader().connection())):
        raise _no_installation()
    schema.check_known(revision)


def _no_installation() -> NotFoundError:
    return NotFoundError(
        f"There is no signwatch installation in {location()}. Run this in the folder that has the server's .env, "
        "or set SIGNWATCH_DATA_DIR or SIGNWATCH_DATABASE_URL as the server has it."
    )


def _key(config: Settings, access: AccessMode, warn: Warn, *, is_new: bool) -> str:
    if config.signwatch_secret_key:
        return config.signwatch_secret_key.get_secret_value()
    path = config.signwatch_data_dir / KEY_FILE
    if not path.exists():
        if not is_new and access is AccessMode.READ:
            # A read-only command encrypts nothing, so a throwaway key is enough.
            return secrets.token_hex(32)
        if not is_new and access is not AccessMode.SERVE:
            raise InputError(
                f"The key file {path} is missing. Put it back, or set SIGNWATCH_SECRET_KEY as the server has it. "
                "If it is lost, restart the server, which makes a new key and asks for the secrets again."
            )
        create_key(path)
        if not is_new:
            warn(f"The key file {path} was missing, so a new key was made. Put the old file back if you have it.")
    return read_key(path)
