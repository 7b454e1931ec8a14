"""Finding a person from what a caller says."""

import json
import random
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.documents import rebuild
from app.documents.rules.near_matches import sound_of
from app.documents.rules.search import Kind, key_of, search_text, words_of
from app.documents.rules.search_terms import Grade, parse
from app.documents.store.search_queries import word_tokens
from app.privacy import erasure
from benchmarks import search as benchmark
from benchmarks.calls import calls
from benchmarks.customers import papers
from tests.support.bodies import event, signer
from tests.support.everything import tables_holding


def paper(document_id, name="Pat Doe", email="pat@example.com", phone=None, **data):
    person = signer(signerName=name, signerEmail=email, phoneNumber=phone)
    return event(documentId=document_id, signerDetails=[person], **data)


def send_to(site, *names):
    site.deliver(*(paper(name, name) for name in names))


def ids(site, query, **options):
    return [one["id"] for one in site.items("documents", q=query, **options)]


def test_a_name_that_exists_elsewhere_is_still_tried_as_one_that_sounds_alike(site):
    heard = {"Catherine": "Katherine", "Jon": "John", "Ana": "Anna", "Eric": "Erik", "Steven": "Stephen"}
    heard |= {"Shawn": "Sean", "Kris": "Chris", "Jeff": "Geoff", "Li": "Leigh"}
    send_to(site, *(f"{name} Okafor" for name in heard.values()), *(f"{name} Hartley" for name in heard))
    for typed, stored in heard.items():
        for query in (f"{typed} Okafor", f"okafor, {typed}", f"{typed} Okafr"):
            reply = site.api("documents", q=query)
            assert reply["items"][0]["match"] == {"values": [f"{stored} Okafor"], "near": True}, query
            assert sorted(reply["searched_for_instead"].split()) == sorted([stored.lower(), "okafor"])


def test_a_name_that_is_said_the_same_beats_one_that_is_only_spelled_alike(site):
    cases = [("Erin", "Aaron", "Eric"), ("Bryan", "Brian", "Bryar"), ("Geoffrey", "Jeffrey", "Geoffrer")]
    send_to(site, *(f"{name} Okafor" for _, said, spelled in cases for name in (said, spelled)))
    for typed, said, _ in cases:
        assert ids(site, f"{typed} Okafor")[0] == f"{said} Okafor"


def test_a_faint_likeness_counts_only_beside_another_word(site):
    send_to(site, "Carrie Okafor", "Stephen Hartley")
    assert (ids(site, "kuro"), ids(site, "kuro okafor")) == ([], ["Carrie Okafor"])
    assert ids(site, "steven") == ["Stephen Hartley"]


def test_near_matches_are_marked_on_pages_and_reach_a_program_only_if_it_is_told(site):
    send_to(site, "Catherine Okafor", "Katherine Okafor")
    for path in ("/documents", "/search"):
        shown = site.admin.texts(f"{path}?q=catherine okafor", ".match")
        assert shown == ["Matched Catherine Okafor", "Near match Katherine Okafor"]
    assert ids(site, "catherine okafor") == ["Catherine Okafor"]
    both = site.api("documents", q="catherine okafor", near="yes")
    assert ([one["match"]["near"] for one in both["items"]], both["searched_for_instead"]) == ([False, True], None)
    assert [one["match"] for one in site.items("documents")] == [None, None]
    for query, expected in (("catherine okafor", ["Catherine Okafor"]), ("kathryn okafor", [])):
        lines = site.admin.get("/exports/documents.jsonl", query_string={"q": query}).text.splitlines()
        assert [json.loads(line)["id"] for line in lines] == expected


def test_a_result_shows_each_value_that_matched_as_text(site):
    site.deliver(paper("one", "José <b>Núñez</b>", metaData={"ref": "P-6715"}, event_id="c0ffee12"))
    assert site.admin.texts("/documents?q=nunez p6715", ".match") == ["Matched P-6715 and José <b>Núñez</b>"]
    assert site.admin.texts("/search?q=c0ffee", ".match") == ["Matched c0ffee12"]


def test_an_exact_match_is_first_behind_any_number_of_newer_ones(site, monkeypatch):
    monkeypatch.setattr("app.documents.search.RANKED_TOGETHER", 3)
    names = [
        "Ann Lee",
        *(name for name in ("Lee Ann", "Mary Ann Lee", "Anne Lee", "Joann Fleet Lee") for _ in range(4)),
    ]
    site.deliver(*(paper(f"d{number}", name) for number, name in enumerate(names)))
    found = [one["match"]["values"][0] for one in site.items("documents", q="ann lee", near="yes", limit=2)]
    assert found[:9] == names[:9]
    assert set(found[9:]) == set(names[9:])


def test_a_near_match_beats_letters_inside_other_words(site):
    send_to(site, "Erik Berg", "Frederick Goldberg")
    assert ids(site, "eric berg", near="yes") == ["Erik Berg", "Frederick Goldberg"]


def test_the_right_address_finds_a_document_that_went_to_one_with_a_slip(site):
    right = "maria.lopez84@gmail.example"
    slips = {right[:at] + right[at + 1] + right[at] + right[at + 2 :] for at in range(len(right) - 1)}
    slips |= {right[:at] + extra + right[at + 1 :] for at in range(len(right)) for extra in ("", "z", "z" + right[at])}
    slips = set(sorted(slip for slip in slips - {right} if "@" in slip)[::4])
    site.deliver(paper("right", email=right), paper("other", email="maria.lopez12@gmail.example"))
    site.deliver(*(paper(slip, email=slip) for slip in slips))
    first, *rest = ids(site, right, near="yes")
    assert (first, set(rest)) == ("right", slips)
    assert site.admin.texts(f"/people/{right}", 'main a[href^="/documents/"]') == ["Lease"] * 2


def test_a_slip_in_an_order_number_is_tried_only_if_there_is_no_such_number(site):
    site.deliver(*(paper(number, metaData={"order": number}) for number in ("PO-482130", "PO-482131", "PO-917355")))
    assert ids(site, "po482130", near="yes") == ["PO-482130"]
    assert ids(site, "PO-913755") == ["PO-917355"]


def test_cjk_is_found_by_any_character_and_before_what_sounds_alike(site):
    send_to(site, "张伟", "章薇", "李宇", "김민준", "やまだ 太郎", "Yusuf Li")
    for query in ("宇", "李 宇", "李\u3000宇", "宇 李"):
        assert ids(site, query) == ["李宇"], query
    assert ids(site, "张伟") == ["张伟"]
    assert site.admin.texts("/documents?q=张伟", ".match") == ["Matched 张伟", "Near match 章薇"]
    assert sorted(ids(site, "Wei Zhang")) == sorted(ids(site, "zhangwei")) == ["张伟", "章薇"]
    assert ids(site, unicodedata.normalize("NFD", "민준")) == ["김민준"]
    assert ids(site, unicodedata.normalize("NFD", "やまだ太郎")) == ["やまだ 太郎"]


@pytest.mark.parametrize(
    "forms",
    [
        ("Mary-Jo Hart", "Mary Jo Hart", "MaryJo Hart", "Hart, Mary‑Jo"),
        ("Eva van der Berg", "Eva Vanderberg", "Eva Vander-Berg"),
        ("Ji-ho O'Neil", "Jiho ONeil", "Ji Ho O Neil"),
        ("INV-2026-0042", "inv20260042", "INV 2026/0042"),
    ],
    ids=lambda forms: forms[0],
)
def test_hyphens_and_spaces_make_no_difference(site, forms):
    send_to(site, *forms, "Ryan Nash")
    for query in forms:
        assert sorted(ids(site, query)) == sorted(forms), query
    assert ids(site, "anna") == []


def test_an_order_number_in_a_title_is_no_near_match_however_it_is_joined(site):
    site.deliver(paper("one", messageTitle="Invoice INV-2026-0042"), paper("other", messageTitle="PO-2026-0042"))
    for query in ("inv20260042", "INV 20260042", "inv 2026 0042", "#INV-2026/0042"):
        found = [(one["id"], one["match"]["near"]) for one in site.items("documents", q=query)]
        assert found == [("one", False)], query


def test_a_phone_number_is_found_however_it_is_dialled(site):
    site.deliver(
        paper("coded", "Ada Reyes", phone={"countryCode": "+44", "number": "07700 900123"}),
        paper("national", phone={"number": "07700900123"}),
        paper("metadata", metaData={"mobile": "+44 7700 900123"}),
        paper("other area", phone={"countryCode": "+44", "number": "7710900123"}),
        paper("american", phone={"countryCode": "+1", "number": "4155550132"}),
    )
    british = "07700 900123|7700900123|+447700900123|+44 (0)7700 900 123|0044 7700-900123|011 44 7700 900123"
    for query in british.split("|"):
        assert sorted(ids(site, query)) == ["coded", "metadata", "national"], query
    for query in ("(415) 555-0132", "1-415-555-0132", "tel:+14155550132", "415.555.0132", "555 0132"):
        assert ids(site, query) == ["american"], query
    assert site.admin.texts("/search?q=reyes 07700 900123", ".match") == ["Matched +44 07700 900123 and Ada Reyes"]
    assert site.admin.texts("/search?q=reyes 0123", ".match")[0].startswith("Near match")
    site.deliver(paper("order", metaData={"order": "5550132"}))
    assert ids(site, "5550132") == ids(site, "5550") == ["order"], "and not a phone number that has those digits"
    assert ids(site, "+49 415 555 0132") == []


def test_senders_are_filtered_by_name(site):
    senders = {"a": "Zoë Hart-Lee", "b": "Zoe Chartwell", "c": "李宇"}
    for key, name in senders.items():
        site.deliver(paper(key, "Zoe Hart", senderDetail={"name": name, "emailAddress": f"{key}@example.com"}))
    expected = {"zoe": "ba", " HART zoë\n": "a", "hartlee": "a", "宇": "c", "b@example.com": "b", "nobody": "", "%": ""}
    for typed, keys in expected.items():
        assert ids(site, "", sender=typed) == ids(site, "lease", sender=typed) == list(keys), typed


def test_text_in_the_earlier_format_is_found_until_it_is_rebuilt(site, database):
    site.deliver(paper("old", "张伟"), paper("older", "Stephen Okafor"))
    site.sql("UPDATE search_words SET sound = NULL")
    for row_id, name in enumerate(("old | zhangwei", "older | stephen okafor"), 1):
        text = f" lease | {name} | pat@example.com | the sender | sender@example.com | "
        site.sql("UPDATE document_search SET terms = :text WHERE rowid = :id", text=text, id=row_id)
        if database == "sqlite":
            tokens = word_tokens(text)
            site.sql("UPDATE document_search_by_word SET terms = :tokens WHERE rowid = :id", tokens=tokens, id=row_id)
    assert ids(site, "张伟") == ["old"]
    assert ids(site, "okafor step") == ids(site, "stephan okafor") == ["older"]
    assert ids(site, "pat@example.com") == ids(site, "lease") == ["older", "old"]
    site.call(rebuild.rebuild_all, lambda *progress: None)
    assert (ids(site, "steven okafor"), ids(site, "伟")) == (["older"], ["old"])


def test_erasure_removes_a_persons_keys_and_sounds_and_keeps_a_word_that_another_uses(site, database, monkeypatch):
    monkeypatch.setattr("app.documents.rows._CHECKED_AT_ONCE", 50)
    site.deliver(paper("kept", "Ann Hartley"), *(paper(f"d{number}", "Joanna Doe") for number in range(55)))
    site.deliver(paper("gone", "Ann Quixby-Vdovic", "q@example.org", {"countryCode": "+44", "number": "7700900123"}))
    traces = (
        "quixby",
        "vdovic",
        *([word_tokens("vdovic")[2:]] if database == "sqlite" else []),
        "7700900123",
        key_of("quixby"),
        key_of("7700900123"),
        sound_of("vdovic"),
    )
    assert [trace for trace in traces if not tables_holding(site, trace)] == []
    site.call(erasure.erase_now, "q@example.org", lambda *progress: None)
    assert tables_holding(site, *traces) == []
    assert ids(site, "anne hartley") == ["kept"]


def test_a_value_longer_than_an_index_entry_is_stored_and_found(site):
    long = random.Random(1).randbytes(4000).hex()
    site.deliver(paper("long", "Ada Reyes", metaData={"blob": long, "note": "back\\slash o'clock 50%"}))
    for query in ("ada reyes", "adda reyes", long[100:120], "back\\slash", "o'clock reyez"):
        assert ids(site, query) == ["long"], query


@given(
    st.text(st.characters(codec="utf-8", exclude_characters="@"), max_size=20), st.sampled_from([Kind.NAME, Kind.TEXT])
)
def test_any_value_typed_whole_is_an_exact_match(value, kind):
    if words_of(value) and len(value.split()) < 12:
        assert parse(value).grade(search_text({"other": Kind.TEXT, value: kind})) is Grade.VALUE


def test_the_benchmarks_calls_find_their_documents(site):
    documents = papers(1500, seed=7)
    benchmark.fill(site, documents)
    answers = [benchmark.ask(site.admin, "/search", call) for call in calls(documents, 12, seed=7)]
    assert [one.call.typed for one in answers if not one.call.has_exact_first(one.ids)] == []
    found = [one.call.finds(one.ids) for one in answers if one.call.singles_out]
    assert len(found) > 100
    assert sum(found) >= 0.98 * len(found)
