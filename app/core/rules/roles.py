from enum import StrEnum


class Role(StrEnum):
    """Each role may do all that the ones above it may."""

    VIEWER = "viewer"
    SUPPORT = "support"
    ADMIN = "admin"

    def covers(self, needed: "Role") -> bool:
        roles = list(Role)
        return roles.index(self) >= roles.index(needed)
