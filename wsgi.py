"""For `gunicorn wsgi:app`, which reads gunicorn.conf.py from this folder."""

from app.factory import create_app

app = create_app()
