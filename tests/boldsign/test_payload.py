import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.boldsign.facts import decode_fact, encode_fact
from app.boldsign.payload import read_envelope
from app.documents.rules.summary import summarise
from tests.support.bodies import T0, event, payload, signer
from tests.support.facts import fact_of, sentences, story
from tests.support.site import now

JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters(codec=None)),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
    max_leaves=5,
)


def full_payload():
    group = signer(2, groupSigners=[signer(3)], lastActivityDate=T0, declineMessage="no")
    extras = {"ccDetails": [{"emailAddress": "cc@example.com"}], "labels": ["x"], "metaData": {"a": "b"}}
    previous = {"signerDetails": [signer(signerName="Before")]}
    return payload(
        "Edited", actor="signer-1", previous=previous, signerDetails=[signer(), group], expiryDate=T0, **extras
    )


def places_in(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places_in(value[key])


@given(st.data())
def test_a_field_of_any_type_costs_that_field_at_most(data):
    damaged = full_payload()
    holder, key = data.draw(st.sampled_from(list(places_in(damaged))))
    holder[key] = data.draw(JSON)
    body = json.dumps(damaged).encode()
    fact = fact_of(body)
    assert decode_fact(encode_fact(fact)) == fact
    assert all(sentences(body))
    assert summarise(*story(body), now=now())
    assert fact.snapshot.title == "Lease" or key in ("data", "messageTitle")


@given(st.binary())
def test_any_bytes_can_be_read(body):
    assert read_envelope(body).environment == "Live"
    assert fact_of(body).snapshot.signers == ()


@pytest.mark.parametrize("created", [T0, T0 + 0.5, str(T0), "2026-09-21T14:13:20Z", "2026-09-21T16:13:20+02:00"])
def test_times_are_read_in_each_published_spelling(created):
    assert read_envelope(event(at=created)).created_at == T0


def test_the_older_document_key_is_read_like_data():
    older = payload()
    older["document"] = older.pop("data")
    del older["document"]["object"]
    assert story(json.dumps(older).encode()).state.snapshot == story(event()).state.snapshot


def test_stored_facts_keep_their_meaning():
    stored = (
        b'["e","Declined",5,"Test","document","",["Lease","Declined",["S","s@example.com"],'
        b'[[["A","a@example.com","id-1",2],"Declined",true,false,false,false,4,null,"Tenant","No"]],1,9,true],'
        b'"Signer","id-1","app"]'
    )
    fact = decode_fact(stored)
    [declined] = fact.snapshot.signers
    assert (fact.at, fact.actor_id, fact.client_id, fact.snapshot.expires_at) == (5, "id-1", "app", 9)
    assert (declined.person.order, declined.viewed, declined.role, declined.decline_message) == (
        2,
        True,
        "Tenant",
        "No",
    )
