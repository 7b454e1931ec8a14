"""Filters for the list of rejections, on the page and in the API."""

from typing import Annotated

from pydantic import Field

from app.core.rules.validation import from_text, optional_choice
from app.events.rules.filters import EnvironmentFilter, WebhookId
from app.receiving.rules.rejections import Cause, Evidence


class RejectionFilter(EnvironmentFilter):
    evidence: Annotated[Evidence | None, optional_choice(Evidence, "evidence")] = None
    noise: Annotated[bool, from_text(str.strip)] = Field(
        True, description="Whether to list noise too, where no evidence is given"
    )
    cause: Annotated[Cause | None, optional_choice(Cause, "cause")] = None
    webhook: WebhookId = None
