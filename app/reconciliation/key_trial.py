"""Tries an API key, on request and before it is saved.

A trial is not counted in the budget: a sandbox key has five calls an hour, and its first sweep needs three.
"""

from collections.abc import Mapping
from typing import NamedTuple

from app.boldsign.facts import Environment
from app.core import changes, saved_settings
from app.core.rules.wording import plural
from app.core.store import counters
from app.core.store.counters import Key
from app.core.store.transactions import reader, write_transaction
from app.errors import InputError, UnchangedError
from app.reconciliation import api_settings, budget, checkpoints, environment_check
from app.reconciliation.api_settings import ApiSettings
from app.reconciliation.clients.documents_api import REGIONS, ApiClient, ApiError
from app.reconciliation.rules.list_cursor import ListCursor
from app.reconciliation.rules.rate_limits import USUAL_LIMITS, RateLimit
from app.reconciliation.store.environments import verified_environments


class Trial(NamedTuple):
    message: str
    is_doubtful: bool = False


def try_typed(typed: Mapping[str, str]) -> Trial:
    """Tries what is typed, with saved settings for the rest, and writes nothing.

    Raises InputError if a setting is wrong, and ApiError if BoldSign gave no verdict.
    """
    return _try(api_settings.validated(_with_typed(typed)))


def try_and_save(typed: Mapping[str, str]) -> Trial:
    """Never saves what is known to be wrong, nor puts what could not be tried in the place of a key that may work."""
    old, new = saved_settings.values(api_settings.NAMES), _with_typed(typed)
    was, api = api_settings.usable(), api_settings.validated(new)
    if new == old:
        raise UnchangedError(changes.NOTHING_CHANGED)
    try:
        trial = _try(api)
    except InputError as error:
        raise InputError(f"Not saved. {error}") from None
    except ApiError as error:
        if was and was.account != api.account and not checkpoints.load(reader(), was.account).key_refused:
            raise InputError(f"Not saved: this could not be tried, so the saved key stays in use. {error}") from None
        trial = Trial(f"Saved, but the key is not known to work. {error}", is_doubtful=True)
    else:
        trial = trial._replace(message=f"Saved. {trial.message}")
        with write_transaction() as session:
            counters.write(session, Key.API_KEY_ACCEPTED, 1, of=api.account)
    saved_settings.save(new)
    if was is None or (was.key, was.environment) != (api.key, api.environment):
        budget.reset()
    return trial


def has_worked() -> bool:
    """Whether BoldSign has ever accepted the key in use, as it was saved or in a run."""
    if not (api := api_settings.usable()):
        return False
    was_accepted = counters.read(reader(), Key.API_KEY_ACCEPTED, of=api.account)
    return bool(was_accepted or checkpoints.load(reader(), api.account).last_progress_at)


def _with_typed(typed: Mapping[str, str]) -> dict[str, str]:
    values, name = api_settings.with_typed(typed), "boldsign_api_key"
    if not values[name]:
        # The page may still say that a key is set.
        changes.require_seen((name, ""))
        raise InputError("Paste an API key first.")
    return values


def _try(api: ApiSettings) -> Trial:
    rate_limits: list[RateLimit] = []
    with ApiClient(api.url, api.key, rate_limits.append) as client:
        try:
            listing = client.page_of(api.lists[0], ListCursor())
        except ApiError as error:
            if error.is_refusal:
                raise InputError(_diagnose_refusal(api) if error.status == 401 else str(error)) from None
            raise
        listed = verified_environments(reader(), [row.document_id for row in listing.rows])
        is_confirmed = environment_check.confirm(api.environment, listed, client)
    lists = f"BoldSign lists {plural(listing.total, 'document')} for it."
    if is_confirmed:
        return Trial(f"The key works. {lists} Verified events agree that it is a {api.environment} key.")
    if (suggested := rate_limits[0].suggests) not in (None, api.environment):
        return Trial(
            f"The key is accepted, but looks like a {suggested} key: BoldSign allows it "
            f"{plural(rate_limits[0].remaining or 0, 'more call')} this hour, and the sandbox's limit is "
            f"{USUAL_LIMITS[Environment.TEST]}. Check its environment (BOLDSIGN_ENVIRONMENT).",
            is_doubtful=True,
        )
    return Trial(f"The key works. {lists} No verified event confirms yet that it is a {api.environment} key.")


def _diagnose_refusal(api: ApiSettings) -> str:
    """Tries the key in the other regions, because a wrong region gets the same 401 as a wrong key."""
    if api.url not in REGIONS.values():
        return "BoldSign refused the API key. It is mistyped, expired, or from another region than this address's."
    statuses = {region: _status(url, api.key) for region, url in REGIONS.items() if url != api.url}
    if accepting := [region for region, status in statuses.items() if status == 200]:
        return f"Wrong region: this key belongs to the {accepting[0].upper()} region. Choose that one."
    if unsure := [region.upper() for region, status in statuses.items() if status != 401]:
        return f"BoldSign refused the API key. It is mistyped or expired, unless its region is {' or '.join(unsure)}."
    return "No BoldSign region accepts this key. It is mistyped, expired or deleted; make a new one."


def _status(url: str, key: str) -> int | None:
    try:
        with ApiClient(url, key) as client:
            client.page_of("list", ListCursor())
    except ApiError as error:
        # A 200 that was no list, such as a proxy's page, says nothing about the key.
        return None if error.status == 200 else error.status
    return 200
