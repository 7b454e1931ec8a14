from contextlib import suppress

from hypothesis import given
from hypothesis import strategies as st

from app.core.rules.validation import clean_email
from app.errors import InputError
from app.users.rules.addresses import one_address
from app.users.rules.identity import identify
from app.users.rules.provider import ISSUER, Provider, from_settings
from tests.support.providers import ADDRESS, OTHER_TENANT, PERSONAL_TENANT, TENANT

ADDRESSES = st.from_regex(r"[a-z][a-z0-9.+'_-]{0,9}@[a-z]{1,5}(\.[a-z]{2,4}){0,2}", fullmatch=True)
PASTED = ["{}", " {},\n", "{};", "{}.", "<{}>", "mailto:{}", "Lee, Ann <{}>; ", '"{0}" <{0}>']
JUNK = st.sampled_from([None, True, False, 0, 1, "", "true", "0", [], {}, ADDRESS, "live.com", OTHER_TENANT])


@given(ADDRESSES, st.sampled_from(PASTED), st.sampled_from([str.lower, str.upper]))
def test_an_address_is_the_same_however_it_is_pasted(address, pasted, case):
    assert one_address(case(pasted.format(address))) == address


@given(st.lists(ADDRESSES | st.sampled_from([*',;<> "\n.', "\u200b", "Ann"]), max_size=5).map("".join))
def test_a_new_users_address_is_refused_or_is_one_that_can_log_in(typed):
    with suppress(InputError):
        address = one_address(typed)
        assert clean_email(address) == one_address(address) == address
        assert not set(address) & set(",;<> ")


@given(st.text("hH:/[]@.1 ?#%\n").map("https://{}".format))
def test_an_issuer_is_refused_or_is_saved_in_a_form_that_reads_the_same(issuer):
    settings = Provider("", "id", "secret", frozenset({"example.com"}), None).as_settings()
    try:
        provider = from_settings(settings | {ISSUER: issuer})
    except InputError:
        return
    assert from_settings(provider.as_settings()) == provider


@given(
    st.sampled_from([TENANT, "common", "organizations"]),
    st.sampled_from([TENANT, OTHER_TENANT, PERSONAL_TENANT]),
    st.dictionaries(st.sampled_from(["email_verified", "acct", "idp", "upn", "verified_primary_email"]), JUNK),
)
def test_without_xms_edov_nothing_makes_entras_email_claim_count(through, tenant, more):
    provider = Provider(f"https://login.example/{through}/v2.0", "id", "secret", frozenset({"example.com"}), None)
    claims = {"iss": f"https://login.example/{tenant}/v2.0", "tid": tenant, "sub": "1", "email": ADDRESS}
    with suppress(InputError):
        email = identify(provider, claims | {"preferred_username": "eve@example.com"} | more).email
        assert (email, through) == ("eve@example.com", TENANT)
