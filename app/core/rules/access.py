from enum import IntEnum, auto


class AccessMode(IntEnum):
    """What a process may do to the installation that it opens. Each mode includes the ones listed before it."""

    # Never upgrades the database, and writes at most its own audit entry.
    READ = auto()
    WRITE = auto()
    CREATE = auto()
    # May also replace a lost key, because deliveries must be held even while they cannot be verified.
    SERVE = auto()
