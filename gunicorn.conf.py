"""Gives `gunicorn wsgi:app` the settings and hooks that `signwatch serve` uses."""

from gevent import monkey

# Before any other import, or `--preload` breaks TLS and leaves psycopg blocking the whole worker.
monkey.patch_all()

from app.server.application import gunicorn_settings  # noqa: E402

globals().update(gunicorn_settings())
