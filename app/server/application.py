"""How gunicorn runs signwatch, for `signwatch serve` and `gunicorn wsgi:app` alike."""

import gc
import logging
import signal
import socket
from contextlib import suppress
from typing import Any

import click
from flask import Flask
from gunicorn.app.base import BaseApplication
from gunicorn.util import parse_address

from app.errors import InputError, StorageError
from app.server.fair_socket import install_fair_socket
from app.server.logs import Logger

log = logging.getLogger(__name__)


def gunicorn_settings() -> dict[str, Any]:
    return {
        # On sync or threaded workers a few idle connections are enough to make BoldSign time out.
        "worker_class": "gevent",
        "workers": 2,
        "worker_connections": 2000,
        "keepalive": 5,
        # A sign-on proxy's cookies come as one header, often over the default of 8 kB.
        "limit_request_field_size": 32 * 1024,
        # Long enough for every delivery in flight to get its answer.
        "graceful_timeout": 12,
        # SIGNWATCH_TRUSTED_PROXIES alone decides whose forwarded headers are believed.
        "forwarded_allow_ips": "",
        "control_socket_disable": True,
        "proc_name": "signwatch",
        "logger_class": Logger,
        "on_starting": _start_arbiter,
        "post_worker_init": _start_worker,
        "pre_request": install_fair_socket,
        "worker_exit": _stop_worker,
    }


class Server(BaseApplication):  # type: ignore[misc]
    def __init__(self, app: Flask, **overrides: Any) -> None:
        self._app = app
        self._overrides = overrides
        super().__init__()

    def load_config(self) -> None:
        for name, value in (gunicorn_settings() | {"preload_app": True} | self._overrides).items():
            self.cfg.set(name, value)

    def load(self) -> Flask:
        return self._app


def checked_bind(bind: str) -> str:
    """Normalises `bind` and fails at once if it cannot be listened on. gunicorn would retry for five seconds."""
    bind = bind.strip().removeprefix("http://").rstrip("/")
    bind = f"127.0.0.1:{bind}" if bind.isdecimal() else bind
    try:
        address = parse_address(bind)
        if isinstance(address, tuple):
            socket.create_server(address, family=socket.AF_INET6 if ":" in address[0] else socket.AF_INET).close()
    except (OSError, OverflowError, RuntimeError) as error:
        reason = str(getattr(error, "strerror", None) or error).partition(" (")[0].rstrip(".")
        raise InputError(f"Cannot listen on {bind}: {reason}. Choose another address with --bind.") from None
    return bind


def _start_arbiter(arbiter: Any) -> None:
    # Treat Ctrl-C as a graceful stop: gunicorn's default drops the deliveries in flight.
    arbiter.handle_int = arbiter.handle_term


def _start_worker(worker: Any) -> None:
    signal.signal(signal.SIGINT, worker.handle_exit)
    # Cache the settings as attributes: gunicorn reads about twenty per request, each through a slow `__getattr__`.
    vars(worker.cfg).update(
        {name: getattr(worker.cfg, name) for name in worker.cfg.settings if not hasattr(type(worker.cfg), name)}
    )
    # Keeps the objects created at import out of every full garbage collection.
    gc.freeze()
    gc.set_threshold(20_000)
    worker.wsgi.extensions["jobs"].start()
    # Without `--preload` each worker opens the installation itself, and any of them may be the one to create it.
    if worker.age == 1 or not worker.cfg.preload_app:
        for notice in worker.wsgi.extensions["start_notices"]:
            log.warning("%s", notice)
    if worker.age == 1:
        _greet(worker.wsgi, worker.sockets[0].getsockname())


def _stop_worker(_: Any, worker: Any) -> None:
    if app := getattr(worker, "wsgi", None):
        app.extensions["jobs"].stop()


def _greet(app: Flask, address: tuple[str, int] | str) -> None:
    from app.core import restore_pause
    from app.core.context import settings
    from app.forwarding import destinations
    from app.operations import config_warnings
    from app.users import management

    with app.app_context():
        if not isinstance(address, str):
            with suppress(StorageError):
                destinations.record_listening_port(address[1])
        for warning in config_warnings.in_settings():
            log.warning("%s", warning)
        if restore_pause.is_paused():
            log.warning("%s %s", restore_pause.NOTICE, restore_pause.REMEDY)
        url = settings().signwatch_public_url or local_url(address)
        if token := management.first_admin_token():
            click.echo(f"\nCreate the first admin with this one-time link:\n\n    {url}/welcome/{token}\n", err=True)
        else:
            log.info("signwatch is at %s/", url)


def local_url(address: tuple[str, int] | str) -> str:
    if isinstance(address, str):
        return "http://localhost"
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(address[0], address[0])
    return f"http://[{host}]:{address[1]}" if ":" in host else f"http://{host}:{address[1]}"
