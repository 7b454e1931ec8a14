"""What a list is narrowed to. None means any."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from app.boldsign.facts import Environment
from app.documents.rules.milestones import Attention, Milestone
from app.receiving.rules.rejections import Cause, Evidence


class EventFilter(NamedTuple):
    environment: Environment | None = None
    types: Sequence[str] | None = None
    webhook_id: int | None = None
    document_id: str | None = None


class DocumentFilter(NamedTuple):
    environment: Environment | None = None
    status: str | None = None
    sender: str | None = None
    # Which of a document's times the range applies to.
    milestone: Milestone = Milestone.CREATED
    since: datetime | None = None
    until: datetime | None = None
    was_viewed: bool = False
    is_open: bool = False
    # With the time at which it is asked.
    attention: tuple[Attention, datetime] | None = None


class RejectionFilter(NamedTuple):
    evidence: Sequence[Evidence] = tuple(Evidence)
    cause: Cause | None = None
    webhook_id: int | None = None
    environment: Environment | None = None
