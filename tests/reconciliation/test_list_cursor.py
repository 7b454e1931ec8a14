import pytest

from app.boldsign.facts import Snapshot
from app.reconciliation.rules.api_replies import ListPage, ListRow
from app.reconciliation.rules.list_cursor import ListCursor, page_error


@pytest.mark.parametrize(("last_cursor", "is_stuck"), [(1800, False), (1901, False), (1902, True)])
def test_a_page_that_ends_above_the_cursor_is_a_fault(last_cursor, is_stuck):
    listing = ListPage([ListRow("lease", 1, last_cursor, Snapshot())], is_full=True, total=0, sorted_by="")
    assert ("does not move on" in page_error(ListCursor(cursor=1901), listing)) is is_stuck
