"""Warnings about invalid settings that disable one feature instead of stopping the server."""

from app.config import ignored_settings
from app.core import time_zone
from app.privacy import retention_policy
from app.users import single_sign_on


def in_settings() -> list[str]:
    """Warnings for the settings that have no `doctor` check of their own."""
    sign_on = single_sign_on.problem()
    found = (
        *ignored_settings(),
        time_zone.problem(),
        retention_policy.problem(),
        sign_on and f"Single sign-on is off. {sign_on}",
    )
    return list(filter(None, found))
