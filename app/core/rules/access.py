from enum import IntEnum, auto


class AccessMode(IntEnum):
    """What a process may do to the installation that it opens. Each includes the ones above it."""

    # It never upgrades the database, and writes at most its own audit entry.
    READ = auto()
    WRITE = auto()
    CREATE = auto()
    # It may also replace a lost key, because deliveries must be held even while they cannot be verified.
    SERVE = auto()
