"""Filtered lists of documents, each on an index of its own."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import InstrumentedAttribute, Session

from app.boldsign.facts import Environment
from app.core.rules.paging import Page, page_of, parse_cursor
from app.core.store.base import all_equal, exists_where, microseconds
from app.documents.rules.filters import DocumentFilter
from app.documents.rules.milestones import EXPIRING_WITHIN, IDLE_AFTER, SEND_FAILURE_SHOWN_FOR, Attention, Milestone
from app.documents.store.documents import IS_OPEN, Document

# SQLite uses a partial index only if the query spells the condition exactly as the index does.
ONLY_OPEN = sa.and_(sa.text(IS_OPEN))


def conditions(filters: DocumentFilter) -> list[sa.ColumnElement[bool]]:
    """The WHERE clauses for `filters`; empty if every document passes."""
    time, (since, until) = _milestone_column(filters.date), filters.bounds
    found = all_equal(
        (Document.environment, filters.environment),
        (Document.status, filters.status),
    )
    if filters.viewed is not None:
        found.append(Document.was_viewed == filters.viewed)
    if filters.sender:
        found.append(Document.sender_email.in_(filters.sender_emails))
    if time is not Document.created_at:
        found.append(time.is_not(None))
    if since:
        found.append(time >= since)
    if until:
        found.append(time < until)
    return found + (_attention_conditions(filters.attention, filters.now) if filters.attention else [])


def newest_documents(session: Session, filters: DocumentFilter, *, cursor: str | None, limit: int) -> Page[Document]:
    time = _sort_column(filters)

    def position(document: Document) -> tuple[int, int]:
        return microseconds(getattr(document, time.key)), document.id

    query = sa.select(Document).order_by(time.desc(), Document.id.desc()).limit(limit + 1)
    if cursor:
        last = (sa.literal(number, sa.BigInteger) for number in parse_cursor(cursor, parts=2))
        query = query.where(sa.tuple_(time, Document.id) < sa.tuple_(*last))
    rows: list[Document] = []
    # Every list index starts with the environment, so each environment is queried separately and the rows merged.
    for environment in [filters.environment] if filters.environment else Environment:
        rows += session.scalars(query.where(*conditions(filters.model_copy(update={"environment": environment}))))
    return page_of(sorted(rows, key=position, reverse=True), limit, position)


def senders(session: Session) -> list[tuple[str, str]]:
    """Each sender's latest name, and address. It steps through the index from one address to the next."""
    found = []
    for environment in Environment:
        here = Document.environment == environment
        first = sa.select(sa.func.min(Document.sender_email).label("email")).where(here, Document.sender_email > "")
        emails = first.cte(recursive=True)
        following = sa.select(sa.func.min(Document.sender_email)).where(here, Document.sender_email > emails.c.email)
        emails = emails.union_all(sa.select(following.scalar_subquery()).where(emails.c.email.is_not(None)))
        name = sa.select(Document.sender_name).where(here, Document.sender_email == emails.c.email)
        latest = name.where(Document.sender_name != "").order_by(Document.created_at.desc(), Document.id.desc())
        rows = session.execute(sa.select(latest.limit(1).scalar_subquery(), emails.c.email).select_from(emails))
        found += [(name or email, email) for name, email in rows if email]
    return found


def count_needing_attention(
    session: Session, environment: Environment, attention: Attention, now: datetime, *, up_to: int
) -> int:
    filters = DocumentFilter(environment=environment, attention=attention).at(now)
    some = sa.select(Document.id).where(*conditions(filters)).order_by(_sort_column(filters).desc()).limit(up_to)
    return session.scalar(sa.select(sa.func.count()).select_from(some.subquery())) or 0


def seconds_to_complete(session: Session, environment: Environment, since: datetime, *, limit: int) -> Sequence[int]:
    taken = sa.type_coerce(Document.completed_at, sa.BigInteger) - sa.type_coerce(Document.sent_at, sa.BigInteger)
    query = sa.select(taken // 1_000_000).where(
        Document.environment == environment, Document.completed_at >= since, taken >= 0
    )
    return session.connection().scalars(query.order_by(Document.completed_at.desc()).limit(limit)).all()


def _sort_column(filters: DocumentFilter) -> InstrumentedAttribute[Any]:
    if filters.attention:
        return Document.expires_at if filters.attention is Attention.EXPIRING else Document.activity_at
    return _milestone_column(filters.date)


def _milestone_column(milestone: Milestone | None) -> InstrumentedAttribute[Any]:
    column: InstrumentedAttribute[Any] = getattr(Document, f"{milestone or Milestone.CREATED}_at")
    return column


def _attention_conditions(attention: Attention, now: datetime) -> list[sa.ColumnElement[bool]]:
    match attention:
        case Attention.EXPIRING:
            return [ONLY_OPEN, Document.expires_at > now, Document.expires_at <= now + EXPIRING_WITHIN]
        case Attention.IDLE:
            return [ONLY_OPEN, Document.activity_at <= now - IDLE_AFTER]
        case Attention.SEND_FAILED:
            return [Document.problem == attention, Document.activity_at > now - SEND_FAILURE_SHOWN_FOR]
    return [Document.problem == attention]


def any_activity(session: Session, environment: Environment, since: datetime, until: datetime) -> bool:
    """Whether a document was created, active or finished in that time, by the columns that have an index."""
    times = (Document.created_at, Document.completed_at, Document.declined_at)
    ways = [*(time.between(since, until) for time in times), ONLY_OPEN & Document.activity_at.between(since, until)]
    return any(exists_where(session, Document.environment == environment, way) for way in ways)
