import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.bodies import T0, event, signer

LEASE = "0f3a9c1e-77b2-4c1d-9e55-0123456789ab"


@pytest.fixture
def found(site):
    def person(name, email):
        return [signer(signerName=name, signerEmail=email)]

    extras = {
        "labels": ["property"],
        "metaData": {"ref": "P-6715"},
        "ccDetails": [{"emailAddress": "records@alder.example"}],
    }
    lease = {"documentId": LEASE, "messageTitle": "Harbour lease", **extras}
    site.deliver(
        event(event_id="c0ffee12-aaaa", signerDetails=person("José O'Brien", "jose@old.example"), **lease),
        event("Edited", at=T0 + 9, signerDetails=person("Li Wu", "li@new.example"), **lease),
        event(
            documentId="odd", messageTitle='100% a_b "quoted" NEAR(x)', signerDetails=person("王伟", "w@example.org")
        ),
        event(documentId="plain", messageTitle="1000 axb release of Harbourside", environment="Test"),
    )
    return lambda query, **filters: [one["id"] for one in site.items("documents", q=query, **filters)]


def test_a_document_is_found_by_anything_that_it_has_been_known_by(found):
    queries = [
        *("jose", "  JOSÉ ", "o'brien", "o’brien", "brien harb", "jose@old.example", "li", "wu li", "prop", "p-6715"),
        *("records@", "0f3a9c", "C0FFEE", "c0ffee12-aaaa", "Someone Else <LI@new.example>", "mailto:li@new.example"),
        f"https://app.boldsign.com/document/sign/?documentId={LEASE}s_AbC;x",
    ]
    assert {query: found(query) for query in queries} == {query: [LEASE] for query in queries}


def test_symbols_are_taken_literally(found):
    for query in ("100%", "a_b", '"', "NEAR(", "王", "王伟", '"quoted"', "%"):
        assert found(query) == ["odd"], query
    assert found("\\") == found("*") == found("zzz OR harbour") == []


def test_the_best_match_comes_first_though_it_is_older(found):
    assert found("lease") == found("harbour") == [LEASE, "plain"]
    assert found("lease", limit=1) == [LEASE, "plain"]


def test_a_typo_still_finds_it_and_the_page_says_what_it_searched_for(site, found):
    for query in ("hrabour jose", "harbor brein", "jose@odl.example", "propperty"):
        assert found(query) == [LEASE], query
    assert "so signwatch searched for “property” instead" in site.admin.text("/documents?q=propperty")
    assert site.api("documents", q="harbour")["searched_for_instead"] is None


@pytest.mark.parametrize("few", [0, 100], ids=["common filter", "rare filter"])
def test_filters_narrow_a_search_and_a_match_in_test_is_pointed_out(site, found, monkeypatch, few):
    monkeypatch.setattr("app.documents.store.search_queries._FEW", few)
    assert found("lease", sender=" SENDER@example.com", since="2026-09-21", until="2026/9/21") == [LEASE, "plain"]
    assert (
        found("lease", since="2026-09-22") == found("lease", status="Completed") == found("c0ffee", sender="x@y") == []
    )
    assert site.admin.texts("/documents?q=axb", "td .tag") == ["Test"]
    assert "There are matches in Test" in site.admin.text("/documents?q=axb&environment=Live")
    assert "year first" in site.admin.get("/documents?since=01/02/2026").text


def test_pages_of_matches_leave_none_out(site, monkeypatch):
    monkeypatch.setattr("app.documents.search.RANKED_TOGETHER", 5)
    site.deliver(*(event(documentId=f"d{n}", messageTitle="Lease" if n % 2 else "Release") for n in range(12)))
    site.deliver(event(documentId="near", messageTitle="Leese"))
    ids = [one["id"] for one in site.items("documents", q="lease", limit=2, near="yes")]
    assert ids[:6] == [f"d{n}" for n in range(11, 0, -2)]
    assert sorted(ids[6:]) == [*sorted(f"d{n}" for n in range(0, 12, 2)), "near"]


def test_no_query_is_an_error(site, found):
    @given(st.text(max_size=40) | st.text('"*^():-+ aORN\x00', max_size=8))
    def check(query):
        assert set(found(query)) <= {LEASE, "odd", "plain"}

    check()


@pytest.mark.parametrize("query", ['"direct debit"', "“Direct debit”", "Whitaker’s", "#F-330001", "(dirct debit)"])
def test_punctuation_that_people_add_hides_nothing(site, query):
    site.deliver(event(messageTitle="Direct debit F-330001", signerDetails=[signer(signerName="Eli Whitaker")]))
    assert [one["id"] for one in site.items("documents", q=query)] == ["lease"]
