import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.boldsign.payload import fact_of, read_envelope
from app.redaction.rules.bodies import mentions, redact_body
from app.redaction.rules.facts import redact_fact, redactor_for
from app.redaction.rules.suppression import SuppressionList
from app.simulator.bulk import event_bodies
from tests.support.samples import published_bodies

EMAIL = "o'neil+1@example.com"
JSON = st.recursive(
    st.none() | st.integers() | st.text(max_size=9) | st.sampled_from([EMAIL, f"Ask {EMAIL.upper()}.", f"'{EMAIL}'"]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(
            st.sampled_from(["signerEmail", "signerName", "name", "email", "id", "x", EMAIL]), inner, max_size=4
        )
    ),
)


def eraser_of(email, *bodies):
    traces = SuppressionList("document")
    traces.add_email(email)
    return redactor_for(traces, list(map(fact_of, bodies)))


def without(name, text, *, phone="", others=()):
    eraser = eraser_of(EMAIL)
    for detail in (name, phone):
        eraser.suppression.add_detail(detail)
    for other in others:
        eraser.spare(other, "other@example.com")
    edited = eraser.text(text)
    assert eraser.text(edited) == edited
    return re.sub(r"erased-\w+@erased.invalid", "<alias>", edited).replace("[erased]", "_")


@pytest.mark.parametrize(
    ("name", "text", "left"),
    [
        ("John Smith", "JohnSmith_NDA.pdf", "__NDA.pdf"),
        ("John Smith", "ndajohnsmith.pdf, jsmith, SMITHJOHN2", "_.pdf, _, _2"),
        ("John Smith", "Dr J. Smith's lease", "Dr _'s lease"),
        ("John Smith", "smith", "_"),
        ("John Smith", "john.smith@example.org, peter.smith@example.org", "_, peter.smith@example.org"),
        ("John Smith", "Johnson and Goldsmith", "Johnson and Goldsmith"),
        ("Dr. John A. Smith Jr", "Dr Smith or John A Smith, a smithy", "Dr _ or _, a smithy"),
        ("María Quintero", "Onboarding - Maria Quintero", "Onboarding - _"),
        ("Maria Quintero", "MARÍA and Mari\u0301a", "_ and _"),
        ("María Quintero", "?n=Mar%C3%ADa+Quintero&x=caf%C3%A9", "?n=_&x=caf%C3%A9"),
        ("Jürgen Müller", "Mueller, Muller, Müller GmbH", "_, _, _ GmbH"),
        ("Mary-Jo McDonald", "Mary Jo or maryjo or mcdonald", "_ or _ or _"),
        ("Wei Li", "LI, Wei", "_"),
        ("Wei Li", "Li contract for the client", "_ contract for the client"),
        ("Ольга Соколова", "Olga Sokolova / СОКОЛОВА", "_ / _"),
        ("田中 太郎", "田中様の契約書", "_様の契約書"),
        ("张伟", "张伟 Zhang Wei 章薇", "_ _ 章薇"),
        ("May Grant", "Grant Agreement May 2026", "Grant Agreement May 2026"),
        ("May Grant", "We may grant an extension", "We may grant an extension"),
        ("May Grant", "Grant Agreement for May Grant", "Grant Agreement for _"),
        ("May Grant", "grant", "_"),
        ("May Grant", "NDA - Grant", "NDA - _"),
        (
            "May Grant",
            "Hi May this is Ms Grant and M. Grant and Grant's copy",
            "Hi _ this is Ms _ and M. _ and _'s copy",
        ),
        ("Anyone", "mail=o%27neil%2B1%40example.com&to=O'NEIL+1&#64;example.com", "mail=<alias>&to=<alias>"),
    ],
)
def test_a_name_goes_however_it_is_written_and_ordinary_words_stay(name, text, left):
    assert without(name, text) == left


@pytest.mark.parametrize("text", ["+1 (415) 555-0147", "415.555.0147", "0014155550147", "555 0147", "%2B14155550147"])
def test_a_phone_number_goes_in_any_form(text):
    assert without("Anyone", f"Call {text} or 415 555 0148", phone="4155550147") == "Call _ or 415 555 0148"


def test_the_names_of_others_on_the_document_stay():
    text = "Mary Jo Quix, Jo Quix and the Quix family"
    assert without("Jo Quix", text, others=["Mary Jo Quix"]) == "Mary Jo Quix, _ and the Quix family"


@given(st.text() | st.text("%2540\\u&#;aJo Q@.-"))
def test_text_that_does_not_name_them_is_never_touched(text):
    assert without("Zebulon Quixote", f"{text} Zebulon Quixote").endswith(" _")
    eraser = eraser_of(EMAIL)
    assert eraser.text(text) == eraser.addresses(text) == text


@given(JSON)
def test_the_address_is_gone_from_any_json_and_a_second_erasure_changes_nothing(payload):
    body, eraser = json.dumps(payload).encode(), eraser_of(EMAIL)
    edited = redact_body(body, eraser)
    assert not mentions(edited, EMAIL)
    assert (edited == body) is not mentions(body, EMAIL)
    assert redact_body(edited, eraser) == edited


def check_body_and_fact_agree(body):
    fact = fact_of(body)
    for email in filter(None, [fact.snapshot.sender.email, *(one.person.email for one in fact.snapshot.signers)]):
        edited = redact_body(body, eraser_of(email, body))
        assert read_envelope(edited) == read_envelope(body)
        assert fact_of(edited) == redact_fact(fact, eraser_of(email, body)) != fact


def test_editing_a_body_and_editing_its_fact_give_the_same_fact():
    for body in event_bodies(300, seed=7):
        check_body_and_fact_agree(body)


def test_they_do_for_the_published_bodies_too():
    for body in published_bodies().values():
        check_body_and_fact_agree(body)
