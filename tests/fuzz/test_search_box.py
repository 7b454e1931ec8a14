from hypothesis import example, given, settings
from hypothesis import strategies as st

from app.documents.rules.search import MAX_QUERY
from app.simulator.bulk import event_bodies
from tests.support.scale import scaled

PIECES = """" ' % _ \\ * ( NEAR( OR <a@b> mailto: https://app.boldsign.com/?documentId= agreement agreemnt ﷽ 契 İ"""
QUERY = st.lists(st.sampled_from([*PIECES.split(), " ", "\x00", "\u200b"]) | st.text(), max_size=12).map("".join)
TIMES = ["0001-01-01", "9999-12-31", "9999-12-31T23:59:59-23:59", "0001-01-01T00:00+23:59", "2026-02-30"]
CURSORS = ["0_0", "0_0_0", "-1_-1_-1", f"3_{'9' * 18}_{'9' * 18}", f"9_-{'9' * 18}_1", "1"]
FILTERS = st.fixed_dictionaries(
    {},
    optional={
        **dict.fromkeys(("since", "until"), st.sampled_from(TIMES)),
        **dict.fromkeys(("sender", "status"), st.text(max_size=5)),
        "cursor": st.sampled_from(CURSORS),
    },
)


def test_whatever_is_typed_gets_results_or_a_reason(site):
    site.deliver(*event_bodies(30))

    @settings(max_examples=scaled(60, 1000))
    @example("mailto:", {})
    @example("mailto:\u200b", {})
    @given(QUERY, FILTERS)
    def check(query, filters):
        for path in ("/search", "/documents"):
            reply = site.admin.get(path, query_string={"q": query, **filters}, follow_redirects=True)
            assert reply.status_code in ((200, 400) if filters or len(query) > MAX_QUERY else (200,))

    check()
