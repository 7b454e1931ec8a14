from typing import TypeVar

import sqlalchemy as sa
from sqlalchemy.orm import QueryableAttribute, Session

from app.core.rules.paging import Page, cursor_id, page_of

T = TypeVar("T")


def newest_first(
    session: Session, query: sa.Select[T], by: QueryableAttribute[int], *, cursor: str | None, limit: int
) -> Page[T]:
    rows = session.scalars(query.where(by < cursor_id(cursor)).order_by(by.desc()).limit(limit + 1)).all()
    return page_of(rows, limit, lambda row: (getattr(row, by.key),))
