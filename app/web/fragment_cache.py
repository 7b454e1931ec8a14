"""Lets the tabs that poll for the same fragment share one rendering of it."""

import threading
from collections.abc import Callable

from cachetools import TLRUCache
from flask_login import current_user
from htmx_flask import request

from app.core.context import per_app

_Key = tuple[str, str, float]
_MOST_CHARACTERS = 2_000_000


@per_app
def _rendered() -> tuple[TLRUCache[_Key, str], threading.Lock]:
    return TLRUCache(_MOST_CHARACTERS, lambda key, _, now: now + key[2], getsizeof=len), threading.Lock()


def cached_fragment(render: Callable[[], str], *, seconds: float) -> str:
    """For fragments that depend on nothing of the reader but their role. Only polls get an earlier answer."""
    if not request.htmx:
        return render()
    (cache, lock), key = _rendered(), (request.script_root + request.full_path, current_user.role, seconds)
    with lock:
        fragment = cache.get(key)
    if fragment is None:
        fragment = render()
        if len(fragment) < _MOST_CHARACTERS:
            with lock:
                cache[key] = fragment
    return fragment
