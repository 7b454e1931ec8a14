"""Makes busy connections yield. gevent switches only when a read blocks, so one sender could occupy a worker."""

import socket
import time
from typing import Any

import gevent

from app.core.concurrency import on_gevent, yield_to_loop

_TURN_SECONDS = 0.01


class FairSocket:
    def __init__(self, inner: socket.socket) -> None:
        self._inner = inner
        self._turn_began: float | None = None

    def maybe_yield(self) -> None:
        if self._turn_began is None:
            self._turn_began = time.monotonic()
            # The callback resets the timer as soon as this greenlet yields to the loop.
            gevent.get_hub().loop.run_callback(setattr, self, "_turn_began", None)
        elif time.monotonic() - self._turn_began > _TURN_SECONDS:
            yield_to_loop()

    def recv(self, size: int) -> bytes:
        self.maybe_yield()
        return self._inner.recv(min(size, 16 * 1024))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._inner, name)


def install_fair_socket(_: Any, request: Any) -> None:
    """gunicorn's `pre_request` hook. Wraps the socket, so discarded bodies and pipelined requests also yield."""
    reader = getattr(request, "unreader", None)
    if reader and isinstance(reader.sock, FairSocket):
        reader.sock.maybe_yield()
    elif reader and on_gevent():
        reader.sock = FairSocket(reader.sock)
