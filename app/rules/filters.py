"""What a list is narrowed to. None means any."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from app.rules.facts import Environment
from app.rules.rejections import Cause, Evidence
from app.rules.standing import Attention, Milestone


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
