"""The space that is left for SQLite."""

import shutil
from pathlib import Path

from app.services.installation import settings


def free_bytes() -> int | None:
    """None with PostgreSQL, whose disk signwatch cannot see."""
    scheme, _, path = settings().database_url.partition(":///")
    return shutil.disk_usage(Path(path).parent).free if scheme == "sqlite" else None
