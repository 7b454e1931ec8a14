"""Sorting and paging for the `list`, `teamlist` and `behalfList` endpoints."""

import bisect
import math

from app.simulator.account import Account
from app.simulator.api import replies
from app.simulator.api.errors import ApiError
from app.simulator.api.filters import Query, tests_for
from app.simulator.model import Document, Json, User
from app.simulator.switches import Switches

MAX_PAGE_SIZE = 100

_PAGING = ("Page", "PageSize", "NextCursor")


def exists(document: Document, switches: Switches) -> bool:
    return document.status != "SendFailed" and (switches.trashed_are_listed or not document.deleted)


def _number(query: Query, name: str, default: str = "", *, most: float = math.inf) -> int:
    text = query.get(name, default)
    if not (text.isdecimal() and len(text) < 20 and 1 <= int(text) <= most):
        raise ApiError(400, f"{name} is missing or out of range.")
    return int(text)


class Listing:
    def __init__(self, account: Account, row_limit: int) -> None:
        self._account = account
        self._switches = account.stage.switches
        self._row_limit = row_limit
        self._kept: tuple[object, list[Document]] = (None, [])

    def page(self, endpoint: str, user: User, query: Query) -> Json:
        switches = self._switches
        documents = self._sorted(endpoint, user, query)
        page, size = _number(query, "Page"), _number(query, "PageSize", "10", most=MAX_PAGE_SIZE)
        start, skipped = 0, (page - 1) * size
        if "NextCursor" in query:
            find = bisect.bisect_left if switches.cursor_includes_ties else bisect.bisect_right
            start = find(documents, -_number(query, "NextCursor"), key=self._rank)
            if not switches.page_restarts_with_cursor:
                skipped = 0
        if skipped + size > self._row_limit:
            raise ApiError(400, f"Page numbers reach {self._row_limit} rows; continue with NextCursor.")
        total = len(documents) - (start if switches.page_restarts_with_cursor else 0)
        rows = documents[start + skipped : start + skipped + size]
        return {
            "pageDetails": {
                "pageSize": size,
                "page": page,
                "totalRecordsCount": total,
                "totalPages": math.ceil(total / size),
                "sortedColumn": "activityDate" if switches.newest_activity_first else "createdDate",
                "sortDirection": "DESC",
            },
            "result": [replies.list_row(row, switches, with_behalf=endpoint == "behalfList") for row in rows],
        }

    def _rank(self, document: Document) -> int:
        return -replies.cursor_of(document, self._switches)

    def _sorted(self, endpoint: str, user: User, query: Query) -> list[Document]:
        """The matching documents, cached until the account or the query changes, so that paging does not sort again."""
        filters = [pair for pair in query.items(multi=True) if pair[0] not in _PAGING]
        question = (self._account.stage.revision, endpoint, user, filters)
        if self._kept[0] != question:
            documents = [it for it in self._account.documents.values() if exists(it, self._switches)]
            for test in tests_for(endpoint, user, query, self._switches):
                documents = list(filter(test, documents))
            self._kept = (question, sorted(documents, key=self._rank))
        return self._kept[1]
