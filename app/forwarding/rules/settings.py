"""Input models for a destination's settings and for a replay, shared by the page, the API and the CLI."""

from typing import Annotated

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from app.boldsign.facts import Environment
from app.core.rules.validation import choice, clean_name, whole_number
from app.errors import InputError
from app.forwarding.rules.destinations import read_headers


def _up_to(most: int, what: str, *, blank: int | None) -> BeforeValidator:
    def check(given: object) -> object:
        # JSON may spell 10 as 10.0, and no limit as 0.
        typed = "" if given is None or (blank is None and given == 0) else str(given).strip().removesuffix(".0")
        return whole_number(typed, f"{what} is a whole number from 1 to {most:,}.", most=most) if typed else blank

    return BeforeValidator(check)


def _environments(typed: list[str]) -> list[str]:
    if not typed:
        raise InputError("Choose at least one environment.")
    return list(dict.fromkeys(choice(Environment, one, "An environment").value for one in typed))


def _headers(given: dict[str, str] | None) -> dict[str, str] | None:
    return given and read_headers(f"{name}: {value}" for name, value in given.items())


class DestinationSettings(BaseModel):
    name: Annotated[str, AfterValidator(lambda typed: clean_name(typed, "destination"))]
    url: str = Field(repr=False, description="When changing a destination, blank keeps the old one")
    webhooks: list[str] = Field([], description="By name. All, unless given.")
    environments: Annotated[list[str], AfterValidator(_environments)] = Field(["Live"], description="Live or Test")
    types: list[str] = Field([], description="Event types. All, unless given.")
    headers: Annotated[dict[str, str] | None, AfterValidator(_headers)] = Field(
        None,
        repr=False,
        description="Null keeps the stored ones, unless the scheme, host or port changes. {} removes them.",
    )
    secret: str = Field("", repr=False, description="Without one, each event is signed with the one that verified it")
    forget_secret: bool = Field(False, description="Removes the stored secret, which a blank `secret` keeps")
    timeout_seconds: Annotated[int, _up_to(60, "The time-out, in seconds,", blank=10)] = Field(
        10, description="In seconds"
    )
    per_second: Annotated[int | None, _up_to(10_000, "The rate limit, in events a second,", blank=None)] = Field(
        None, description="At most this many events a second"
    )
    retry_days: Annotated[int, _up_to(365, "The number of days to retry", blank=14)] = 14


class Replay(BaseModel):
    """One event, a range of arrival times, or, with neither, all that failed."""

    model_config = ConfigDict(str_strip_whitespace=True)

    event_id: str = ""
    since: str = ""
    until: str = ""

    @property
    def is_of_failures(self) -> bool:
        return not (self.event_id or self.since or self.until)
