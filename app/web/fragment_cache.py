"""Lets the tabs that poll for the same fragment share one rendering of it."""

import threading
from collections.abc import Callable

from cachetools import TLRUCache
from flask_login import current_user
from htmx_flask import request

from app.core.context import per_app

_Key = tuple[str, str, float]
_MAX_CHARACTERS = 2_000_000


@per_app
def _cache_and_lock() -> tuple[TLRUCache[_Key, str], threading.Lock]:
    return TLRUCache(_MAX_CHARACTERS, lambda key, _, now: now + key[2], getsizeof=len), threading.Lock()


def cached_fragment(render: Callable[[], str], *, seconds: float) -> str:
    """Caches htmx requests by URL and role, so `render` must not depend on anything else about the user."""
    if not request.htmx:
        return render()
    (cache, lock), key = _cache_and_lock(), (request.script_root + request.full_path, current_user.role, seconds)
    with lock:
        fragment = cache.get(key)
    if fragment is None:
        fragment = render()
        if len(fragment) < _MAX_CHARACTERS:
            with lock:
                cache[key] = fragment
    return fragment
