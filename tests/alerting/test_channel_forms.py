"""Adding and changing channels, against stand-ins on loopback."""

import pytest
from aiosmtpd.smtp import SMTP, AuthResult
from requests.adapters import HTTPAdapter

from app.alerting import channels, heartbeat
from app.core import changes
from tests.support.authority import Authority
from tests.support.listeners import mail_server, server_context
from tests.support.marks import on

SETTINGS = "/settings/notifications"
PASSWORD = " p@ss/w#rd:%41? "
pytestmark = on("sqlite")


def refusal(site, path=SETTINGS, **fields):
    reply = site.admin.submit(path, **fields)
    assert reply.status_code >= 400
    return reply.text


def test_mail_is_saved_once_the_server_takes_the_login_and_a_test(site, tmp_path, monkeypatch):
    authority = Authority(tmp_path)
    monkeypatch.setenv("SSL_CERT_FILE", str(authority.file))

    def check_login(server, session, envelope, mechanism, login):
        return AuthResult(success=tuple(login) == (b"ops@example.com", PASSWORD.encode()), handled=False)

    tls = server_context(authority.certificate)
    with mail_server(tls_context=tls, authenticator=check_login, auth_required=True) as (url, inbox):
        fields = {
            "service": "email",
            "host": "127.0.0.1",
            "port": url.partition("?")[0].rpartition(":")[2],
            "sender": "signwatch@example.com",
            "recipients": "a@example.com, b@example.com",
        }
        login = {"user": "ops@example.com", "password": PASSWORD}
        assert "refused the user name or password" in refusal(site, **fields, **login | {"password": "wrong"})
        assert "wants a login first" in refusal(site, **fields)
        assert "TLS handshake failed" in refusal(site, **fields, **login, encryption="ssl")
        assert site.call(channels.list_channels) == []
        assert site.admin.act(SETTINGS, **fields, **login) == "Added Email. It accepted a test message."
    assert [(mail["To"], mail["Subject"]) for mail in inbox] == [
        (f"{name}@example.com", "Test from signwatch") for name in "ab"
    ]
    [card] = site.admin.texts(SETTINGS, ".channel")
    assert "Working" in card
    assert f"Sent to a@example.com, b@example.com through 127.0.0.1:{fields['port']}." in card


@pytest.mark.parametrize(
    ("command", "code", "words"),
    [
        ("AUTH", 454, "temporary problem (code 454). Try again"),
        ("RCPT", 451, "temporary problem (code 451). Try again"),
        ("RCPT", 550, "refused a recipient"),
    ],
)
def test_a_mail_servers_temporary_failure_is_not_blamed_on_the_form(site, monkeypatch, command, code, words):
    async def refuse(server, _):
        await server.push(f"{code} No")

    monkeypatch.setattr(SMTP, f"smtp_{command}", refuse)
    with mail_server(auth_require_tls=False) as (url, _):
        login = "ops:password@" if command == "AUTH" else ""
        assert words in refusal(site, url=url.replace("//", f"//{login}") + "&mode=insecure")


@pytest.mark.parametrize(
    ("fields", "addresses"),
    [
        (
            {"service": "slack", "url": " https://hooks.slack.com/services/T1/B2/c3\n"},
            ["https://hooks.slack.com/services/T1/B2/c3"],
        ),
        (
            {"service": "teams", "url": "https://a.b.logic.azure.com/workflows/1/triggers/manual/paths/invoke?sig=s"},
            ["https://a.b.logic.azure.com/workflows/1/triggers/manual/paths/invoke"],
        ),
        (
            {"service": "pagerduty", "integration_key": "a" * 32, "region": "eu"},
            ["https://events.eu.pagerduty.com/v2/enqueue"] * 2,
        ),
    ],
)
def test_a_service_is_saved_once_it_takes_a_test(site, listen, monkeypatch, fields, addresses):
    stand_in, asked, send = listen(), [], HTTPAdapter.send

    def divert(adapter, request, **options):
        asked.append(request.url.partition("?")[0])
        request.url = stand_in.url
        return send(adapter, request, **options | {"proxies": {}})

    monkeypatch.setattr(HTTPAdapter, "send", divert)
    stand_in.status = 404
    assert "Not saved, because the test message failed. It answered with status 404." in refusal(site, **fields)
    stand_in.status = 200
    assert "It accepted a test message." in site.admin.act(SETTINGS, **fields)
    assert asked[1:] == addresses


def test_a_repeat_does_nothing_and_says_so(site, listen):
    listener = listen()
    site.admin.act(SETTINGS, url=listener.channel, name="Chat")
    assert site.admin.act(SETTINGS, url=listener.channel) == "Nothing changed: that is already the channel “Chat”."
    assert len(listener.accepted) == 1
    [channel] = site.call(channels.list_channels)
    path, shown = f"{SETTINGS}/{channel.key}", site.call(changes.version, channel.choices)
    assert f'value="{shown}"' in site.admin.get(SETTINGS).text
    assert site.admin.act(f"{path}/choices", minimum="critical", version=shown) == "Saved the channel."
    assert "Nothing changed" in site.admin.act(f"{path}/choices", minimum="critical", version=shown)
    assert "changed after you opened" in refusal(site, f"{path}/choices", wants_test="on", version=shown)
    assert site.admin.act(f"{path}/remove") == "Removed the channel."
    assert "already removed" in site.admin.act(f"{path}/remove")


def test_a_misread_url_in_the_environment_is_named_with_the_remedy(open_site):
    site = open_site(SIGNWATCH_NOTIFY_URLS="mailto://ops:p@127.0.0.1@example.com")
    [card] = site.admin.texts(SETTINGS, ".channel")
    assert "Failing" in card
    assert "write @ as %40" in card


def test_the_heartbeat_url_is_saved_once_it_answers(site, listen):
    switch, path = listen(), f"{SETTINGS}/heartbeat"
    switch.status = 404
    assert "status 404" in refusal(site, path, url=switch.url)
    assert not site.call(heartbeat.status).is_set
    switch.status = 200
    assert site.admin.act(path, url=switch.url) == "Saved the heartbeat URL. It answered just now."
    assert "already saved" in site.admin.act(path, url=switch.url)
    assert site.admin.act(path) == "Switched the heartbeat off."
    assert "already off" in site.admin.act(path)
