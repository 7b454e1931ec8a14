"""Tells a real change from a repeat, and from a stale form that would undo a newer save.

A form carries the `version` of what it showed. Commands and the API send none, so their last word wins.
"""

from app.core.context import seen_versions, vault
from app.errors import ConflictError, UnchangedError

NOTHING_CHANGED = "Nothing changed: that is what was already saved."
_CONFLICT = "Not saved: this was changed after you opened the page. Reload to see how it is now, then try again."


def version(*states: object) -> str:
    """A digest of each state's `repr`. It is keyed, so a state may hold a secret."""
    return " ".join(vault().derive(f"version of {state!r}")[:8].hex() for state in states)


def require_seen(state: object, conflict: str = _CONFLICT) -> None:
    if (seen := seen_versions()) and version(state) not in seen:
        raise ConflictError(conflict)


def require_change(old: object, new: object, unchanged: str = NOTHING_CHANGED) -> None:
    """Call it inside the write transaction, so that of two requests at once only one passes."""
    if old == new:
        raise UnchangedError(unchanged)
    require_seen(old)
