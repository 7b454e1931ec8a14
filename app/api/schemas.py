"""The API's query and response models."""

from datetime import datetime
from typing import Self

from pydantic import BaseModel, Field

from app.alerting.rules.incidents import Outcome, Severity
from app.alerting.rules.kinds import IncidentKind
from app.alerting.rules.lifecycle import IncidentState
from app.alerting.rules.webhook_health import HealthState
from app.boldsign.facts import Environment, SignerType, Source
from app.documents.exports import ExportFormat
from app.documents.rules.filters import DocumentFilter
from app.events.rules.filters import EnvironmentFilter, EventFilter
from app.receiving.rules.filters import RejectionFilter
from app.receiving.rules.rejections import Cause, Evidence


class Item(BaseModel):
    @classmethod
    def of(cls, row: object, **others: object) -> Self:
        """Builds the model from `row`'s attributes of the same names, with `others` taking precedence."""
        return cls(**{name: getattr(row, name) for name in cls.model_fields.keys() - others.keys()}, **others)


class Problem(BaseModel):
    error: str


class ListQuery(EnvironmentFilter):
    limit: int = Field(100, ge=1, le=1000)
    cursor: str = Field("", description="`next_cursor` of the page before")


class _ExportQuery(EnvironmentFilter):
    format: ExportFormat = ExportFormat.CSV


class EventQuery(ListQuery, EventFilter):
    pass


class EventExport(_ExportQuery, EventFilter):
    pass


class DocumentQuery(ListQuery, DocumentFilter):
    near: bool = Field(False, description="With yes, near matches of `q` are listed even when it has others")


class DocumentExport(_ExportQuery, DocumentFilter):
    pass


class RejectionQuery(ListQuery, RejectionFilter):
    pass


class Event(Item):
    id: str
    type: str
    environment: Environment
    created_at: datetime
    received_at: datetime
    document_id: str | None
    deliveries: int


class Document(Item):
    id: str
    title: str
    status: str
    environment: Environment
    created_at: datetime


class Match(BaseModel):
    values: list[str] = Field(description="The names, addresses or other values that matched, as they were written")
    near: bool = Field(description="True if they only sound like `q`, or are a slip away from it")


class ListedDocument(Document):
    match: Match | None = Field(description="Null without `q`")


class Signer(Item):
    name: str
    email: str
    status: str
    order: int
    type: SignerType
    sent_at: datetime | None = Field(description="When the request reached this person at this address, if known")
    viewed_at: datetime | None
    finished_at: datetime | None


class TimelineEntry(Item):
    type: str
    at: datetime
    actor_email: str | None
    source: Source
    sentence: str
    event_ids: list[str]


class DocumentDetail(Document):
    summary: str
    signers: list[Signer]
    timeline: list[TimelineEntry]


class Rejection(Item):
    id: int
    webhook: str
    cause: Cause
    evidence: Evidence
    environment: Environment
    attempts: int
    first_at: datetime
    last_at: datetime
    address: str | None
    event_id: str | None
    recovered: bool


class Webhook(Item):
    name: str
    state: HealthState = Field(description="Of Live, unless `environment=Test` is given")
    last_verified_at: datetime | None
    retired: bool


class Incident(Item):
    id: int
    kind: IncidentKind
    webhook: str | None = Field(description="Null for an incident of signwatch itself")
    environment: Environment | None
    severity: Severity
    state: IncidentState = Field(description="`resolved` once it has ended, whatever its `outcome`")
    outcome: Outcome | None = Field(description="How it ended. Only `resolved` means that the failure is over.")
    confirmed: bool = Field(description="False while nothing proves that the failed requests came from BoldSign")
    summary: str
    cause: str | None
    remedy: str
    opened_at: datetime
    first_failure_at: datetime
    retries_end_at: datetime | None = Field(description="An estimate: the earliest. Only for `delivery_failing`.")
    disable_at: datetime | None = Field(description="An estimate: the earliest. Only for `delivery_failing`.")
    resolved_at: datetime | None


class Paged(BaseModel):
    next_cursor: str | None


class EventList(Paged):
    items: list[Event]


class DocumentList(Paged):
    items: list[ListedDocument]
    searched_for_instead: str | None = Field(
        description="Set when `q` found nothing and a typo was corrected. Every item is then a near match."
    )


class RejectionList(Paged):
    items: list[Rejection]


class WebhookList(Paged):
    items: list[Webhook]


class IncidentList(Paged):
    items: list[Incident]
