"""What a list is narrowed to. None means any."""

from collections.abc import Sequence
from typing import NamedTuple

from app.rules.facts import Environment
from app.rules.rejections import Cause, Evidence


class EventFilter(NamedTuple):
    environment: Environment | None = None
    types: Sequence[str] | None = None
    webhook_id: int | None = None
    document_id: str | None = None


class DocumentFilter(NamedTuple):
    environment: Environment | None = None
    status: str | None = None


class RejectionFilter(NamedTuple):
    evidence: Sequence[Evidence] = tuple(Evidence)
    cause: Cause | None = None
    webhook_id: int | None = None
    environment: Environment | None = None
