"""The API key and the settings that go with it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import timedelta
from functools import partial

from app.boldsign.facts import Environment
from app.config import unquoted
from app.core import saved_settings
from app.core.context import vault
from app.core.rules.validation import whole_number
from app.errors import InputError
from app.reconciliation import budget
from app.reconciliation.clients.documents_api import REGIONS, ApiClient
from app.reconciliation.rules.rate_limits import USUAL_LIMITS
from app.urls import parse_url

NAMES = (
    "boldsign_api_key",
    "boldsign_environment",
    "boldsign_region",
    "boldsign_scope",
    "boldsign_api_url",
    "signwatch_api_budget",
)
NO_KEY = "There is no API key. Add one under Settings › BoldSign API, or set BOLDSIGN_API_KEY."

_ENVIRONMENTS = {"live": Environment.LIVE, "test": Environment.TEST, "sandbox": Environment.TEST}
# A sweep alone takes at least three calls, one per list.
_MIN_BUDGET = 4


@dataclass(frozen=True)
class ApiSettings:
    key: str = field(repr=False)
    environment: Environment
    url: str
    whole_account: bool
    budget: int

    @property
    def lists(self) -> tuple[str, ...]:
        # Documents sent on someone's behalf may be in neither of the main lists.
        return ("teamlist" if self.whole_account else "list", "behalfList:BehalfOfOthers", "behalfList:BehalfOfMe")

    @property
    def sweep_every(self) -> timedelta:
        return timedelta(minutes=15 if self.environment is Environment.LIVE else 60)

    @property
    def account(self) -> str:
        """The checkpoint's key: a hash of every setting that affects which documents the lists hold."""
        return vault().derive(f"{self.key} {self.environment} {self.url} {self.whole_account}")[:8].hex()

    def client(self) -> ApiClient:
        return ApiClient(self.url, self.key, partial(budget.apply_rate_limit, self.environment))

    def client_for_one_call(self) -> ApiClient:
        budget.spend(self.budget, share=1)
        return self.client()


def is_configured() -> bool:
    return bool(saved_settings.value("boldsign_api_key"))


def current() -> ApiSettings:
    """The validated settings. Raises InputError, naming the setting, if one is missing or invalid."""
    return validated(saved_settings.values(NAMES))


def usable() -> ApiSettings | None:
    try:
        return current() if is_configured() else None
    except InputError:
        return None


def with_typed(typed: Mapping[str, str]) -> dict[str, str]:
    """The settings as they would be if the form were saved."""
    saved = saved_settings.values(NAMES)
    values = {
        name: unquoted(typed.get(name, saved[name])) for name in NAMES if not saved_settings.is_from_environment(name)
    }
    has_new_url = values.get("boldsign_api_url", "") not in ("", saved["boldsign_api_url"])
    if values.get("boldsign_api_key") == "":
        # The form never shows the key, so blank means "keep it". A new URL could leak the key, so it must be retyped.
        if saved["boldsign_api_key"] and has_new_url:
            raise InputError("Paste the API key again to use it with another address.")
        values["boldsign_api_key"] = saved["boldsign_api_key"]
    if saved_settings.is_from_environment("boldsign_api_key") and has_new_url:
        raise InputError("The key comes from the environment, so set its address there too, in BOLDSIGN_API_URL.")
    return saved | values


def remove_key() -> None:
    saved_settings.save({"boldsign_api_key": ""}, unchanged="Nothing changed: no key is saved.")


def validated(values: Mapping[str, str]) -> ApiSettings:
    key, environment, region, scope, url, calls = (values[name] for name in NAMES)
    environment, region, scope = environment.lower(), region.lower() or "us", scope.lower() or "own"
    if not key:
        raise InputError(NO_KEY)
    if not (key.isascii() and key.isprintable()):
        raise InputError("The API key (BOLDSIGN_API_KEY) is one line of plain characters. Copy it again.")
    if environment not in _ENVIRONMENTS:
        raise InputError(
            "Say whether the key is for live or test (BOLDSIGN_ENVIRONMENT). BoldSign's replies do not tell."
        )
    if region not in REGIONS:
        raise InputError("The region (BOLDSIGN_REGION) is one of us, eu, ca and au.")
    if scope not in ("own", "account"):
        raise InputError("The scope (BOLDSIGN_SCOPE) is own or account.")
    chosen = _ENVIRONMENTS[environment]
    message = f"The budget (SIGNWATCH_API_BUDGET) is a whole number of calls an hour, {_MIN_BUDGET} or more."
    hourly = whole_number(calls or USUAL_LIMITS[chosen] // 10, message, least=_MIN_BUDGET)
    if url and not parse_url(url):
        raise InputError("The API's address (BOLDSIGN_API_URL) looks like https://api.boldsign.com.")
    return ApiSettings(key, chosen, url.rstrip("/").removesuffix("/v1") or REGIONS[region], scope == "account", hourly)
