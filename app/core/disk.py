"""The space that is left for SQLite."""

import shutil

from app.core.context import settings


def free_bytes() -> int | None:
    """None with PostgreSQL, whose disk signwatch cannot see."""
    path = settings().sqlite_file
    return shutil.disk_usage(path.parent).free if path else None
