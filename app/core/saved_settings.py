"""Settings that can come from the environment or from a settings page. The environment wins.

Names are fields of `Settings`. Values are unvalidated text: each feature checks its own, so that a
mistake disables only that feature and never stops the receiver.
"""

from collections.abc import Iterable, Mapping

from sqlalchemy.orm import Session

from app.config import Settings
from app.core import audit, changes
from app.core.context import settings, vault
from app.core.rules.audit import Action
from app.core.store.saved_settings import SavedSetting
from app.core.store.transactions import reader, write_transaction
from app.errors import InputError, UnchangedError


def is_from_environment(name: str) -> bool:
    return bool(getattr(settings(), name))


def value(name: str) -> str:
    """Empty if the setting is unset, or was encrypted with another key."""
    if is_from_environment(name):
        return str(getattr(settings(), name))
    return _stored(reader(), name) or ""


def values(names: Iterable[str]) -> dict[str, str]:
    return {name: value(name) for name in names}


def version(*names: str) -> str:
    """For the form that edits these settings: `save` then refuses to overwrite a value that the form did not show."""
    return changes.version(*values(names).items())


def save(new: Mapping[str, str], *, unchanged: str = changes.NOTHING_CHANGED) -> None:
    """Saves those that differ and that the environment does not set. Raises UnchangedError if none does."""
    editable = [name for name in new if not is_from_environment(name)]
    if not editable:
        raise InputError(f"Not saved: the environment sets {', '.join(map(str.upper, new))}. Change it there.")
    with write_transaction() as session:
        changed = {name: old for name in editable if (old := _stored(session, name)) != new[name]}
        if not changed:
            raise UnchangedError(unchanged)
        for name, old in changed.items():
            changes.require_seen((name, old or ""))
            text = new[name]
            session.merge(SavedSetting(name=name, ciphertext=text and vault().encrypt(text)))
            # Fields with `repr=False` are secrets, so their values stay out of the audit log.
            is_secret = not Settings.model_fields[name].repr
            what = f"Set {name.upper()}{'' if is_secret else f' to {text}'}" if text else f"Cleared {name.upper()}"
            audit.record(session, Action.SECRET if is_secret else Action.SETTING, what)


def _stored(session: Session, name: str) -> str | None:
    """None if another key encrypted it, so that clearing such a value counts as a change."""
    saved = session.get(SavedSetting, name, populate_existing=True)
    return vault().decrypt(saved.ciphertext) if saved and saved.ciphertext else ""
