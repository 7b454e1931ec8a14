"""Warnings about settings and rights that disable one feature instead of stopping the server."""

from app.config import doubtful_settings
from app.core import time_zone
from app.core.context import settings
from app.core.rules.wording import listed
from app.core.store import failures, prerequisites, schema
from app.core.store.transactions import reader
from app.privacy import retention_policy
from app.users import single_sign_on


def in_settings() -> list[str]:
    """Warnings for the settings that have no `doctor` check of their own."""
    sign_on = single_sign_on.problem()
    found = (
        *doubtful_settings(),
        _missing_rights(),
        time_zone.problem(),
        retention_policy.problem(),
        sign_on and f"Single sign-on is off. {sign_on}",
    )
    return list(filter(None, found))


def _missing_rights() -> str:
    if settings().sqlite_file:
        return ""
    tables = prerequisites.tables_lacking_rights(reader().connection(), [*schema.metadata().tables, "document_search"])
    return f"The database's user may not read and change {listed(tables)}. {failures.GRANT_TABLES}" if tables else ""
