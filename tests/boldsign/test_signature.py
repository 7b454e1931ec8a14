from hypothesis import given
from hypothesis import strategies as st

from app.boldsign.signature import Secret, SignatureMatch
from app.receiving.rules.rejections import Cause, Guards, verify_delivery
from app.simulator.signing import signature_header

# Checked against BoldSign's own SDK.
BODY = (
    b'{"event":{"id":"11111111-2222-4333-8444-555555555555","created":1700000000,'
    b'"eventType":"Sent","environment":"Test"}}'
)
HEADER = (
    "t=1700000000, s0=6997cce9fd110025e638b5d929bcb35655c51e9690a67d3509453e2db6707389, "
    "s1=36f305888f3e31436061253e36b9fbc7026b376ebf47350a9132b76c834730fe"
)


def verdict(header, body, *secrets):
    return verify_delivery(header, body, [Secret(one, one.encode()) for one in secrets], Guards(), address=None, at=0)


def test_the_current_secret_is_preferred_to_the_outgoing_one():
    assert verdict(HEADER, BODY, "example-old-secret", "example-new-secret") == SignatureMatch(
        "s0", "example-new-secret"
    )
    assert verdict(HEADER, BODY, "example-old-secret") == SignatureMatch("s1", "example-old-secret")
    assert verdict(HEADER, BODY, "a third") is Cause.WRONG_SECRET


def test_the_empty_key_never_verifies():
    assert verdict(signature_header(BODY, 1, ""), BODY, "") is Cause.WRONG_SECRET


def test_spaces_and_order_in_the_header_do_not_matter():
    assert isinstance(verdict(" ,".join(HEADER.split(", ")[::-1]), BODY, "example-new-secret"), SignatureMatch)


@given(st.binary(), st.text(min_size=1), st.integers(0, 10**12), st.binary(min_size=1))
def test_only_the_signed_bytes_verify(body, secret, at, extra):
    header = signature_header(body, at, secret)
    assert verdict(header, body, secret) == SignatureMatch("s0", secret)
    assert verdict(header, body + extra, secret) is Cause.WRONG_SECRET


@given(st.text() | st.from_regex(r"t=[0-9٣-]{0,30}(, ?s[012]=[0-9a-fA-Fg ]{0,66}){0,3}"))
def test_any_other_header_is_refused_with_a_cause(header):
    assert isinstance(verdict(header, BODY, "secret"), Cause)
