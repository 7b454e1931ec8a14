"""Checks the environment that a key is set as against verified events."""

from collections.abc import Mapping

from app.boldsign.facts import Environment
from app.core.store.transactions import reader
from app.errors import InputError
from app.reconciliation.clients.documents_api import ApiClient
from app.reconciliation.store.environments import newest_verified


def confirm(environment: Environment, listed: Mapping[str, Environment], client: ApiClient) -> bool:
    """Returns whether anything agrees. Raises InputError if nothing does, and something disagrees.

    `listed` has the verified environments on one page of a list. A live key's list may hold sandbox documents, so
    before blaming the setting it asks whether the key can read a document that is known to be in that environment.
    That call is not counted in the budget, or a spent budget would hide a wrong setting.
    """
    if not listed:
        return False
    if environment in listed.values() or (
        (known := newest_verified(reader(), environment)) and client.properties(known)
    ):
        return True
    raise InputError(
        f"The key is set as {environment}, but verified events show that its documents are "
        f"{next(iter(listed.values()))}. Correct its environment (BOLDSIGN_ENVIRONMENT)."
    )
