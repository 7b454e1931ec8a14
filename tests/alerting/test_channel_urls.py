"""What Apprise makes of the URLs that forms build and people paste. Nothing here is sent."""

from urllib.parse import quote

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from app.alerting.clients.apprise_urls import check_new, family_of, plugin_for
from app.alerting.rules.channel_urls import Service, build
from app.errors import InputError

MAIL = {"host": "smtp.example.com", "sender": "signwatch@example.com", "recipients": "oncall@example.com"}
TEAMS = "/workflows/0a1b/triggers/manual/paths/invoke?api-version=1&sp=%2Ftriggers%2Fmanual%2Frun&sv=1.0&sig=a-B_c"

awkward = st.text("@:/?#%&=+;,\\[] '\"41aF", min_size=1, max_size=12)
lines = awkward | st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\r\n"), min_size=1, max_size=40)


def read(service, **fields):
    check_new(url := build(service, fields))
    return plugin_for(url)


@given(lines.map(str.strip).filter(bool), lines)
@example("ops@example.com", " %41/# ")
def test_any_login_survives_the_round_trip(user, password):
    mail = plugin_for(build(Service.EMAIL, MAIL | {"user": user, "password": password}))
    assert (mail.user, mail.password, mail.smtp_host, mail.port) == (user, password, "smtp.example.com", 587)
    assert (mail.from_addr[1], mail.targets) == ("signwatch@example.com", [(False, "oncall@example.com")])


@given(awkward.filter(lambda typed: "%" not in typed and " " not in typed))
@example("p@ss/word")
@example("123/abc")
@example("123?abc")
@example("pass#word")
def test_a_pasted_password_is_read_as_typed_or_refused(password):
    url = f"mailtos://ops:{password}@example.com?from=ops@example.com"
    try:
        check_new(url)
    except InputError as error:
        assert "%23" in str(error)  # noqa: PT017
        url = url.replace(f":{password}@", f":{quote(password, safe='')}@")
        check_new(url)
    mail = plugin_for(url)
    assert (mail.password, mail.smtp_host) == (password, "example.com")


@pytest.mark.parametrize(
    ("url", "words"),
    [
        ("mailtos://ops:pa@secret@example.com", "%40"),
        ("mailtos://ops@example.com:secret@example.com", "%40"),
        ("mailtos://ops:secret%ab@example.com", "%25"),
        ("mailtos://ops:secret@example.com:99999", "1 to 65535"),
        ("mailtos://ops:secret@example.com:0", "1 to 65535"),
        ("mailtos://ops:secret@example.com?port=99999", "1 to 65535"),
        ("mailtos://ops:secret@example.com?to=oncall", "drop a recipient"),
        ("mailtos://ops:sécret@example.com", "ASCII"),
        ("jsons://ops:pa@secret@example.com/path", "%40"),
        ("jsons://ops:pa:secret@example.com/path", "%3A"),
        ("jsons://ops:pa/secret@example.com/path", "%2F"),
        ("jsons://ops:p@ss/secret@example.com/path", "%2F"),
        ("jsons://example.com:99999/secret", "1 to 65535"),
        ("jsons://example.com/path#secret", "%23"),
    ],
)
def test_a_url_that_would_be_misread_is_refused_with_the_remedy(url, words):
    with pytest.raises(InputError, match=words) as caught:
        check_new(url)
    assert "secret" not in str(caught.value)


@pytest.mark.parametrize(
    "url",
    [
        "mailtos://user:password@example.com?smtp=smtp.example.com&to=oncall@example.com",
        "mailto://localhost:2525/oncall@example.com?from=signwatch@example.com",
        "mailtos://user:password@example.com:465/a@example.com/b@example.com",
        "pagerduty://integration-key@api-key",
        "slack://T1/B2/C3/#alerts/@ada",
        "tgram://123456789:abcdefg_hijklmnop/@alerts",
        "rocket://user:password:token1%2Ftoken2@example.com/#alerts",
        "matrixs://user:password@example.com/#alerts:example.com",
        "ntfy://user:password@example.com/topic?email=a@example.com",
        "json://[::1]:8080/path",
        "json://[::1]/path",
    ],
)
def test_urls_as_apprise_documents_them_are_taken(url):
    check_new(url)


@pytest.mark.parametrize(
    "typed",
    [
        "a+ops@example.com, O'Neil@example.com",
        " A+ops@example.com;o'neil@example.com;\n",
        "a+ops@example.com o'neil@example.com a+ops@example.com",
        '"Reyes, Ada" <a+ops@example.com>; Pat <o\'neil@example.com>;',
    ],
)
def test_recipients_as_people_type_them(typed):
    mail = read(Service.EMAIL, **MAIL | {"recipients": typed})
    assert [address for _, address in mail.targets] == ["a+ops@example.com", "o'neil@example.com"]


@given(
    st.lists(
        st.tuples(
            st.sampled_from(["{}", "<{}>", "Bob Smith <{}>", '"Smith; Bob" <{}>', "Zoë<{}>", '"{0}" <{0}>']),
            st.sampled_from([" ", "\n", "\r\n", "\t", ",", ", ", "; "]),
        ),
        min_size=1,
        max_size=4,
    )
)
@example([("{}", "\n"), ("Bob Smith <{}>", " ")])
def test_any_mix_of_bare_and_named_recipients_is_read_whole(entries):
    addresses = [f"user{number}@example.com" for number in range(len(entries))]
    typed = "".join(shape.format(address) + gap for address, (shape, gap) in zip(addresses, entries, strict=True))
    assert [address for _, address in read(Service.EMAIL, **MAIL | {"recipients": typed}).targets] == addresses


@pytest.mark.parametrize(("encryption", "port"), [("starttls", 587), ("ssl", 465), ("insecure", 25)])
def test_apprise_guesses_nothing_from_a_well_known_host(encryption, port):
    mail = read(Service.EMAIL, **MAIL | {"host": " Gmail.com ", "encryption": encryption}, user="ada", password="p\n")
    assert (mail.smtp_host, mail.port, mail.secure_mode) == ("gmail.com", port, encryption)
    assert (mail.user, mail.password) == ("ada", "p")


def test_the_other_services_reach_their_own_plugins():
    slack = read(Service.SLACK, url="https://hooks.slack.com/services/T1/B2/c3")
    assert (family_of(slack), slack.token_c) == ("slack", "c3")
    for place in (
        "a.westus.logic.azure.com:443",
        "a.b.environment.api.powerplatform.com/powerautomate/automations/direct",
    ):
        teams = read(Service.TEAMS, url=f"https://{place}{TEAMS}")
        assert (family_of(teams), teams.signature) == ("workflows", "a-B_c")
    pager = read(Service.PAGERDUTY, integration_key="R0" * 16, region="EU")
    assert (pager.integration_key, pager.region_name) == ("R0" * 16, "eu")


@pytest.mark.parametrize(
    ("service", "fields", "words"),
    [
        (Service.EMAIL, MAIL | {"port": "99999"}, "1 to 65535"),
        (Service.EMAIL, MAIL | {"host": "smtp.example.com:587"}, "host name alone"),
        (Service.EMAIL, MAIL | {"password": "alone"}, "both"),
        (Service.EMAIL, MAIL | {"recipients": "a@example.com, oncall"}, "To needs"),
        (Service.EMAIL, MAIL | {"recipients": "Bob <a@example.com b@example.com>"}, "To needs"),
        (Service.EMAIL, MAIL | {"recipients": "a@example.com Bob <b@example.com"}, "To needs"),
        (Service.EMAIL, MAIL | {"sender": ""}, "From needs"),
        (Service.EMAIL, MAIL | {"user": "a", "password": "p" * 4000}, "too long"),
        (Service.SLACK, {"url": "https://example.slack.com/archives/C1"}, "not a Slack webhook"),
        (Service.TEAMS, {"url": "https://a.webhook.office.com/webhookb2/1"}, "connector"),
        (Service.PAGERDUTY, {"integration_key": "u+an-access-key"}, "32 letters"),
    ],
)
def test_a_bad_field_is_named(service, fields, words):
    with pytest.raises(InputError, match=words):
        build(service, fields)
