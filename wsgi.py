"""For `gunicorn wsgi:app`, which reads gunicorn.conf.py from this folder."""

import sys

from gunicorn.arbiter import Arbiter

from app.errors import SignwatchError
from app.factory import create_app

try:
    app = create_app()
except SignwatchError as error:
    sys.stderr.write(f"Error: {error}\n")
    # With any other status, gunicorn would start another worker for ever.
    sys.exit(Arbiter.WORKER_BOOT_ERROR)
