"""Filters for event lists, shared by pages, the API and exports."""

from typing import Annotated

from pydantic import BaseModel, Field

from app.boldsign.event_types import EventGroup, event_type
from app.boldsign.facts import Environment
from app.boldsign.json_values import text
from app.core.rules.validation import choice, from_text, optional_choice

WebhookId = Annotated[
    int | None,
    Field(ge=1, le=10**18, description="The number in the address of its settings page"),
    from_text(lambda typed: typed.strip() or None),
]
BOTH = "all"


def _environment(typed: str) -> Environment | None:
    return None if typed.strip().lower() in ("", BOTH) else choice(Environment, typed, "environment")


class EnvironmentFilter(BaseModel):
    environment: Annotated[Environment | None, from_text(_environment)] = Field(
        None, description="Live or Test. Both, unless given."
    )


class EventFilter(EnvironmentFilter):
    type: Annotated[str, from_text(str.strip)] = Field("", description="An event type, such as Signed")
    group: Annotated[EventGroup | None, optional_choice(EventGroup, "group")] = Field(
        None, description=", ".join(EventGroup)
    )
    document_id: Annotated[str, from_text(text)] = ""
    webhook: WebhookId = None

    def matches(self, webhook_id: int, environment: Environment, type_name: str) -> bool:
        return (
            self.webhook in (None, webhook_id)
            and self.environment in (None, environment)
            and self.group in (None, event_type(type_name).group)
            and self.type.casefold() in ("", type_name.casefold())
        )
