"""Settings that can come from the environment or from a settings page. The environment wins.

Names are fields of `Settings`. Values are unvalidated text: each feature checks its own, so that a
mistake disables only that feature and never stops the receiver.
"""

from collections.abc import Iterable, Mapping

from app.config import Settings
from app.core import audit
from app.core.context import settings, vault
from app.core.rules.audit import Action
from app.core.store.saved_settings import SavedSetting
from app.core.store.transactions import reader, write_transaction


def is_from_environment(name: str) -> bool:
    return bool(getattr(settings(), name))


def value(name: str) -> str:
    """Empty if the setting is unset, or was encrypted with another key."""
    if is_from_environment(name):
        return str(getattr(settings(), name))
    saved = reader().get(SavedSetting, name, populate_existing=True)
    return (saved and vault().decrypt(saved.ciphertext)) or ""


def values(names: Iterable[str]) -> dict[str, str]:
    return {name: value(name) for name in names}


def save(new: Mapping[str, str]) -> None:
    old = values(name for name in new if not is_from_environment(name))
    with write_transaction() as session:
        for name in old:
            text = new[name]
            session.merge(SavedSetting(name=name, ciphertext=text and vault().encrypt(text)))
            if text == old[name]:
                continue
            # Fields with `repr=False` are secrets, so their values stay out of the audit log.
            is_secret = not Settings.model_fields[name].repr
            what = f"Set {name.upper()}{'' if is_secret else f' to {text}'}" if text else f"Cleared {name.upper()}"
            audit.record(session, Action.SECRET if is_secret else Action.SETTING, what)
