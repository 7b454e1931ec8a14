from enum import StrEnum

from app.errors import InputError


class Role(StrEnum):
    """Each role may do all that the ones above it may."""

    VIEWER = "viewer"
    SUPPORT = "support"
    ADMIN = "admin"

    def covers(self, needed: "Role") -> bool:
        roles = list(Role)
        return roles.index(self) >= roles.index(needed)


def role_named(typed: str) -> Role:
    try:
        return Role(typed.strip().lower())
    except ValueError:
        raise InputError("A role is viewer, support or admin.") from None
