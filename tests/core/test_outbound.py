"""Every kind of call, against real servers on loopback."""

import os
import shutil
import subprocess
import sys
from functools import partial

import pytest
from authlib.integrations.flask_client import OAuth
from flask import Flask

from app.alerting.clients import apprise_client, http_client
from app.alerting.rules.incidents import Severity
from app.alerting.rules.messages import Notification
from app.boldsign.signature import Secret
from app.core.clients import outbound
from app.errors import SendError, SignwatchError
from app.forwarding.clients.destination import forwarder
from app.reconciliation.clients.documents_api import ApiClient
from tests.support.authority import Authority
from tests.support.listeners import mail_server, server_context
from tests.support.marks import on
from tests.support.server import run_command
from tests.support.waiting import PATIENCE, free_port

NEWS = Notification("Title", "Body", Severity.WARNING, "key")


def heartbeat_or_probe(url):
    if (status := http_client.get(url).status) != 200:
        raise SendError(f"status {status}")


def boldsign_api(url):
    with ApiClient(url, "key") as client:
        client.properties("id")


def forwarding(url):
    with forwarder(url, {}, PATIENCE) as destination:
        if not (result := destination.send(b"{}", "Sent", Secret("fingerprint", b"secret"))).accepted:
            raise SendError(f"status {result.status}" if result.status else result.reply)


def channel(url):
    apprise_client.send(url.replace("http", "json", 1), NEWS)


def authlib(url):
    client = OAuth(Flask(__name__)).register("it", server_metadata_url=url, client_kwargs=outbound.authlib_options())
    with outbound.calling():
        client.load_server_metadata()


PROXIED = [heartbeat_or_probe, boldsign_api, channel, authlib]
every_call = pytest.mark.parametrize("call", [*PROXIED, forwarding])


@pytest.fixture(autouse=True)
def plain_environment(monkeypatch):
    for name in ("http_proxy", "https_proxy", "all_proxy", "no_proxy", "requests_ca_bundle", "curl_ca_bundle"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)


@pytest.fixture
def authority(tmp_path):
    return Authority(tmp_path)


@pytest.fixture
def service(listen):
    def start(**options):
        listener = listen(**options)
        listener.answer = lambda path: (200, b"{}")
        return listener

    return start


def failure_of(call, url):
    with pytest.raises(SignwatchError) as caught:
        call(f"{url}/private-token")
    assert "private-token" not in str(caught.value)
    return str(caught.value)


@every_call
@pytest.mark.parametrize("store", ["SSL_CERT_FILE", "SSL_CERT_DIR"])
def test_a_private_authority_is_trusted_once_it_is_in_the_systems_store(
    call, store, authority, service, monkeypatch, tmp_path
):
    server = service(certificate=authority.certificate)
    assert "Add its authority to the system's trust store" in failure_of(call, server.url)
    place = authority.file
    if store == "SSL_CERT_DIR":
        (place := tmp_path / "store").mkdir()
        shutil.copy(authority.file, place)
        subprocess.run(["openssl", "rehash", place], check=True)
    monkeypatch.setenv(store, str(place))
    call(server.url)
    assert len(server.accepted) == 1


@pytest.mark.parametrize(("mode", "option"), [("starttls", "tls_context"), ("ssl", "ssl_context")])
def test_mail_trusts_it_too(mode, option, authority, monkeypatch):
    with mail_server(**{option: server_context(authority.certificate)}) as (url, inbox):
        with pytest.raises(SendError, match="Add its authority to the system's trust store"):
            apprise_client.send(f"{url}&mode={mode}", NEWS)
        monkeypatch.setenv("SSL_CERT_FILE", str(authority.file))
        apprise_client.send(f"{url}&mode={mode}", NEWS)
    assert len(inbox) == 1


@every_call
def test_a_trusted_certificate_for_another_name_is_refused(call, authority, service, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(authority.file))
    url = service(certificate=authority.certificate).url.replace("127.0.0.1", "localhost")
    assert "Hostname mismatch" in failure_of(call, url)


def test_a_channel_that_checks_no_certificate_weakens_no_other_call(authority, service):
    server = service(certificate=authority.certificate)
    channel(f"{server.url}?verify=no")
    for call in (channel, heartbeat_or_probe):
        assert "certificate is not accepted" in failure_of(call, server.url)


@every_call
def test_failures_are_worded_alike(call, service):
    assert "Could not connect: Connection refused." in failure_of(call, f"http://127.0.0.1:{free_port()}")
    assert "TLS handshake failed" in failure_of(call, service().url.replace("http", "https"))


@pytest.mark.parametrize("call", PROXIED)
def test_silence_ends_at_the_time_limit(call, service, monkeypatch):
    server = service()
    server.awake.clear()
    monkeypatch.setattr(outbound, "TIMEOUT", 0.1)
    monkeypatch.setattr(outbound, "LONG_TIMEOUT", 0.1)
    assert "no answer within 0.1 seconds" in failure_of(call, server.url)


@every_call
def test_no_redirect_is_followed(call, service):
    server = service()
    server.send_to_login()
    assert "status 302" in failure_of(call, server.url)
    assert server.accepted == []


@every_call
def test_all_but_forwarding_go_by_the_proxy_variables(call, service, monkeypatch):
    server, proxy = service(), service()
    monkeypatch.setenv("HTTP_PROXY", proxy.url)
    call(server.url)
    assert (len(proxy.accepted), len(server.accepted)) == ((0, 1) if call is forwarding else (1, 0))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    call(server.url)
    assert len(server.accepted) == (2 if call is forwarding else 1)


@pytest.mark.parametrize("call", PROXIED)
def test_a_proxy_that_refuses_is_named_without_its_password(call, service, monkeypatch):
    proxy = service()
    proxy.answer = lambda path: (407, b"")
    monkeypatch.setenv("HTTPS_PROXY", proxy.url.replace("//", "//user:private-token@"))
    failure = failure_of(call, f"https://127.0.0.1:{free_port()}")
    assert "The proxy did not pass the call on. It answered with status 407." in failure


@pytest.mark.parametrize("call", PROXIED)
def test_a_proxy_variable_that_cannot_be_used_is_named(call, service, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", "htp://user:private-token@127.0.0.1:1")
    assert "HTTP_PROXY" in failure_of(call, service().url)


@pytest.mark.parametrize("call", PROXIED)
@pytest.mark.parametrize("scheme", ["http", "https"])
def test_a_proxy_that_is_down_is_blamed_and_not_the_far_end(call, scheme, dead_proxy, monkeypatch):
    monkeypatch.setenv("ALL_PROXY", dead_proxy.replace("//", "//user:private-token@"))
    failure = failure_of(call, f"{scheme}://127.0.0.1:{free_port()}")
    assert "or ALL_PROXY could not be reached. Could not connect: Connection refused." in failure
    assert "127.0.0.1" not in failure


@on("sqlite")
def test_the_doctor_blames_the_proxy_too(site, environment, dead_proxy):
    settings = {"SIGNWATCH_PUBLIC_URL": f"https://127.0.0.1:{free_port()}", "https_proxy": dead_proxy}
    report = run_command(environment | settings, "doctor").stdout
    assert "was not checked. The proxy in HTTPS_PROXY" in report
    assert "Start the server" not in report


@pytest.mark.parametrize("call", PROXIED)
@pytest.mark.parametrize(
    ("variables", "is_proxied"),
    [
        ({"NO_PROXY": "localhost,::1,fd00::/8"}, False),
        ({"ALL_PROXY": "socks5://{}"}, False),
        ({"HTTP_PROXY": "http://{}", "NO_PROXY": "127.0.0.0/8"}, False),
        ({"HTTP_PROXY": "{}", "NO_PROXY": "10.0.0.0/8, fd00::/8", "ALL_PROXY": "socks5://{}"}, True),
    ],
)
def test_every_call_reads_the_proxy_variables_alike(call, variables, is_proxied, service, monkeypatch):
    server, proxy = service(), service()
    for name, value in variables.items():
        monkeypatch.setenv(name, value.format(proxy.url.removeprefix("http://")))
    call(server.url)
    assert (len(proxy.accepted), len(server.accepted)) == ((1, 0) if is_proxied else (0, 1))


def test_the_heartbeat_follows_a_redirect_only_to_the_same_page(service):
    server = service()
    server.send_to_login()
    assert "redirects to another page" in failure_of(partial(http_client.get, follow_redirects=True), server.url)
    assert server.accepted == []
    assert http_client.get(f"{server.url}/login/", follow_redirects=True).body == b"Log in"


AS_ON_MACOS = """
import importlib, os, sys, types, urllib.request

def crash():
    os._exit(9)

sys.modules["_scproxy"] = types.SimpleNamespace(_get_proxy_settings=crash, _get_proxies=crash)
platform, sys.platform = sys.platform, "darwin"
importlib.reload(urllib.request)
sys.platform = platform

import requests
from app.boldsign.signature import Secret
from app.core.clients import outbound

outbound.client().get(sys.argv[1])
requests.get(sys.argv[1])
"""


def test_macos_is_never_asked_for_its_proxies(service):
    server = service()
    environment = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
    subprocess.run([sys.executable, "-c", AS_ON_MACOS, server.url], env=environment, check=True)
    assert len(server.accepted) == 2
