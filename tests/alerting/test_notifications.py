import importlib
import inspect
import logging
import re
from unittest import mock

import pytest
import requests
from apprise.plugins import jira, opsgenie, pagerduty

from app.alerting import channels
from app.alerting.clients import apprise_client
from app.alerting.sender import send_due
from app.core.store.transactions import write_transaction
from app.simulator.clock import DAY, HOUR, MINUTE
from tests.support.authority import Authority
from tests.support.bodies import event
from tests.support.listeners import mail_server
from tests.support.marks import on
from tests.support.waiting import eventually

SETTINGS = "/settings/notifications"


def add_channel(site, url, **fields):
    """Saves a channel untried, so that it has only the messages that the test is about."""

    def add():
        channel = channels.draft({"url": url, **fields})
        with write_transaction() as session:
            channels.add(session, channel)
        return channel.key

    return site.call(add)


def test_mail_gives_cause_remedy_deadline_and_link_and_nothing_of_the_document(watch, listen):
    public_url = listen().url
    watched = watch(settings={"SIGNWATCH_PUBLIC_URL": public_url})
    watched.site.sql("UPDATE webhooks SET name = '<b>ours</b>'")
    with mail_server() as (url, inbox):
        key = add_channel(watched.site, f" {url}\n", name="On-call")
        assert "On-call accepted the test" in watched.site.admin.act(f"{SETTINGS}/{key}/test")
        watched.fail()
    _, alert = inbox
    assert alert["Subject"] == "Warning: Deliveries are failing: webhook “<b>ours</b>”"
    text = " ".join(alert.get_body(["plain"]).get_content().split())
    for words in ("Wrong secret", "click Reveal", "10 Mar 2026, 09:00 UTC at the earliest", f"{public_url}/alerts/1"):
        assert words in text
    assert not re.search("Lease|Signer|signer1@|sender@", text)


@on("sqlite")
def test_a_webhooks_name_stays_text_in_html_mail(watched):
    site = watched.site
    site.admin.act("/settings/webhooks", name="<b>x</b>")
    site.admin.act("/settings/webhooks/2/secrets", secret="rolled")
    with mail_server() as (url, inbox):
        add_channel(site, f"{url}&format=html")
        watched.fail()
    assert "&lt;b&gt;x&lt;/b&gt;" in inbox[0].get_body(["html"]).get_content()


@on("sqlite")
def test_a_webhooks_name_stays_text_in_markdown(watched, listen):
    site, chat = watched.site, listen()
    site.admin.act("/settings/webhooks", name="[click](x)")
    site.admin.act("/settings/webhooks/2/secrets", secret="rolled")
    add_channel(site, f"{chat.channel}&format=markdown")
    watched.fail()
    assert r"\[click\]" in chat.messages[0]["message"]


def test_an_alert_outlasts_a_refusing_channel_and_a_restart_and_comes_before_its_recovery(watched, open_site, caplog):
    caplog.set_level(logging.INFO)
    watched.listener.status = 503
    watched.fail()
    watched.succeed()
    admin = watched.site.admin
    assert "status 503. Tried 1 time." in admin.text("/alerts/1")
    assert "not getting through" in admin.text("/")
    watched.wait(MINUTE, step=5)
    assert "Tried 4 times." in admin.text("/alerts/1")
    assert "private-token" not in caplog.text + admin.get(SETTINGS).text + str(watched.site.sql("SELECT * FROM outbox"))

    watched.site = open_site(SIGNWATCH_NOTIFY_URLS=watched.listener.channel)
    watched.listener.status = 200
    watched.wait(2 * MINUTE, step=MINUTE)
    assert watched.listener.levels == ["Warning", "Resolved"]
    assert "not getting through" not in admin.text("/")


def test_a_channel_that_hangs_holds_up_no_other(watched, listen):
    site, quick = watched.site, listen()
    add_channel(site, quick.channel)
    watched.listener.awake.clear()
    watched.fail(minutes=1)
    watched.boldsign.advance(5 * MINUTE)
    site.tick("incidents")
    threads = site.call(send_due)
    eventually(lambda: quick.messages)
    assert watched.listener.messages == []
    watched.listener.awake.set()
    for thread in threads:
        thread.join()
    assert watched.listener.levels == quick.levels == ["Warning"]


@on("sqlite")
def test_a_message_that_never_gets_through_is_given_up_visibly(watched):
    watched.listener.status = 400
    watched.fail()
    watched.succeed()
    watched.wait(3 * DAY + 8 * HOUR, step=8 * HOUR)
    assert "Not sent" in watched.site.admin.text("/alerts/1")


def test_a_channel_that_is_down_for_a_week_still_gets_an_ending_and_an_open_warning(watched):
    watched.fail()
    watched.listener.status = 503
    watched.succeed()
    watched.wait(12 * DAY, step=6 * HOUR)
    watched.listener.status = 200
    watched.wait(10 * MINUTE, step=5 * MINUTE)
    assert sorted(message["title"].rpartition(":")[0] for message in watched.listener.messages) == [
        "Resolved: Deliveries are failing",
        "Warning: Deliveries are failing",
        "Warning: Unusually quiet",
    ]


def test_each_channel_gets_what_it_asks_for(watched, listen):
    site, urgent, sandbox, late = watched.site, listen(), listen(), listen()
    add_channel(site, urgent.channel, minimum="Critical")
    key = add_channel(site, sandbox.channel)
    site.admin.act(f"{SETTINGS}/{key}/choices", minimum="warning", wants_test="on")
    watched.fail(environment="Test", documentId="sandbox")
    watched.succeed(environment="Test", documentId="sandbox")
    watched.fail()
    watched.wait(15 * MINUTE)
    add_channel(site, late.channel)
    watched.wait(15)
    watched.succeed()
    assert watched.listener.levels == ["Warning", "Critical", "Resolved"]
    assert urgent.levels == late.levels == ["Critical", "Resolved"]
    assert sandbox.levels == ["Warning", "Resolved", *watched.listener.levels]


@on("sqlite")
def test_a_recovery_resolves_the_page_that_its_alert_opened(watched, listen, monkeypatch):
    pager = listen()
    for region in pagerduty.PAGERDUTY_API_LOOKUP:
        monkeypatch.setitem(pagerduty.PAGERDUTY_API_LOOKUP, region, pager.url)
    add_channel(watched.site, "pagerduty://integration@key")
    for _ in range(2):
        watched.fail()
        watched.succeed()
    assert [message["event_action"] for message in pager.messages] == ["trigger", "resolve"] * 2
    keys = [message["dedup_key"] for message in pager.messages]
    assert keys[0] == keys[1] != keys[2] == keys[3]
    assert "/alerts/1" in pager.messages[0]["payload"]["summary"]


@on("sqlite")
def test_worse_news_opens_a_page_of_its_own_and_the_ending_resolves_both(watched, listen, monkeypatch):
    pager = listen()
    for region in pagerduty.PAGERDUTY_API_LOOKUP:
        monkeypatch.setitem(pagerduty.PAGERDUTY_API_LOOKUP, region, pager.url)
    add_channel(watched.site, "pagerduty://integration@key")
    watched.fail()
    watched.site.post(event("Signed"), None)
    watched.wait(15)
    watched.succeed()
    assert [message["event_action"] for message in pager.messages] == ["trigger", "trigger", "resolve", "resolve"]
    first, second, *resolved = (message["dedup_key"] for message in pager.messages)
    assert first != second
    assert resolved == [first, second]
    assert watched.listener.levels == ["Warning", "Warning", "Resolved"]


@on("sqlite")
@pytest.mark.parametrize(
    ("scheme", "addresses"), [("opsgenie", opsgenie.OPSGENIE_API_LOOKUP), ("jira", jira.JIRA_API_LOOKUP)]
)
def test_opsgenie_and_jira_get_a_matching_priority_and_are_closed_by_alias(
    watched, listen, monkeypatch, scheme, addresses
):
    pager = listen()
    pager.answer = lambda path: (200, b'{"requestId": "not the id of the alert"}')
    for region in addresses:
        monkeypatch.setitem(addresses, region, f"{pager.url}/alerts")
    add_channel(watched.site, f"{scheme}://key")
    watched.fail()
    watched.wait(15 * MINUTE)
    watched.succeed()
    opened = pager.messages[:2]
    assert [alert["priority"] for alert in opened] == ["P3", "P1"]
    closes = {f"/alerts/{alert['alias']}/close?identifierType=alias" for alert in opened}
    assert ({path for _, path, _ in pager.accepted[2:]}, len(closes)) == (closes, 2)


@on("sqlite")
def test_a_teams_card_has_paragraphs_and_a_link(watch, listen):
    teams, public_url = listen(), listen().url
    watched = watch(settings={"SIGNWATCH_PUBLIC_URL": public_url})
    watched.site.sql("UPDATE webhooks SET name = '[click](x)'")
    add_channel(watched.site, f"workflow://{teams.url.removeprefix('http://')}/flow/signature")
    # The plugin always uses HTTPS.
    post = requests.post
    with mock.patch("requests.post", lambda url, **options: post(url.replace("https:", "http:"), **options)):
        watched.fail()
    title, body = (block["text"] for block in teams.messages[0]["attachments"][0]["content"]["body"])
    assert title.endswith(r"“\[click\](x)”")
    cause, remedy, *_, link = body.split("\n\n")
    assert (cause[:13], remedy[:11]) == ("Wrong secret.", "What to do:")
    assert link == f"[Open in signwatch]({public_url}/alerts/1)"


@on("sqlite")
def test_a_redirect_to_a_login_page_is_a_failure_of_the_channel_and_of_the_heartbeat(watch, listen):
    switch = listen()
    watched = watch(settings={"SIGNWATCH_HEARTBEAT_URL": switch.url})
    switch.send_to_login()
    watched.look()
    watched.look("heartbeat")
    assert "redirects to another page" in watched.site.admin.text(SETTINGS)
    watched.listener.send_to_login()
    watched.fail()
    assert "status 302" in watched.site.admin.text(SETTINGS)
    assert watched.listener.accepted == []


@on("sqlite")
def test_a_channel_is_as_well_as_its_latest_test(site, listen):
    listener = listen()
    key = add_channel(site, listener.channel)
    for status, state in ((200, "Working"), (500, "Failing"), (200, "Working")):
        listener.status = status
        site.admin.submit(f"{SETTINGS}/{key}/test")
        assert state in site.admin.texts(SETTINGS, ".channel")[0]


@on("sqlite")
def test_a_channel_that_comes_back_gets_how_things_stand_and_not_every_reminder(watched):
    watched.listener.status = 503
    watched.fail()
    watched.wait(2 * DAY, step=4 * HOUR)
    watched.listener.status = 200
    watched.wait(5 * MINUTE)
    assert watched.listener.levels == ["Warning", "Critical"]


@pytest.mark.parametrize(("family", "attribute"), apprise_client._INCIDENT_KEYS.items())
def test_apprise_still_keeps_each_paging_services_key_where_we_set_it(family, attribute):
    source = inspect.getsource(importlib.import_module(f"apprise.plugins.{family}"))
    assert f"self.{attribute} = " in source
    assert "self.action = " not in source or '"map"' in source


@on("sqlite")
@pytest.mark.parametrize(
    ("url", "words"), [("oncall@example.com", "not a URL that Apprise"), ("a://b c://d", "one URL"), ("", "one URL")]
)
def test_a_bad_url_is_refused_with_the_reason(site, url, words):
    reply = site.admin.submit(SETTINGS, url=url)
    assert (reply.status_code, words in reply.text) == (400, True)


@on("sqlite")
def test_the_test_button_says_why_it_failed_and_a_removed_channel_is_gone(site, listen):
    listener = listen()
    listener.status = 403
    key = add_channel(site, listener.channel)
    assert "private-token" not in str(site.sql("SELECT * FROM channels"))
    assert "status 403" in site.admin.act(f"{SETTINGS}/{key}/test")
    site.admin.act(f"{SETTINGS}/{key}/remove")
    assert site.admin.texts(SETTINGS, ".channel") == []


@on("sqlite")
def test_a_mistake_in_the_environment_is_loud_and_stops_nothing_else(watch, listen):
    good = listen()
    urls = f"nonsense://private-token,\n{good.channel}"
    watched = watch(settings={"SIGNWATCH_NOTIFY_URLS": urls, "SIGNWATCH_HEARTBEAT_URL": "http://[nonsense"})
    watched.fail()
    watched.look("heartbeat")
    assert good.levels == ["Warning"]
    page = watched.site.admin.text(SETTINGS)
    assert "Fix it in SIGNWATCH_NOTIFY_URLS" in page
    assert "must be one http or https address" in page
    assert "private-token" not in page


def test_two_real_workers_send_one_alert_with_no_request_to_prompt_them(serve, site, listen, tmp_path):
    # Over TLS, because gevent replaces `ssl` after the application is imported.
    authority = Authority(tmp_path)
    listener = listen(certificate=authority.certificate)
    site.post(event(), "rolled", address="35.243.182.124")
    site.sql("UPDATE rejections SET first_at = first_at - 360000000")
    server = serve(SIGNWATCH_NOTIFY_URLS=listener.channel, SSL_CERT_FILE=str(authority.file))
    eventually(lambda: len(server.workers) == 2)
    eventually(lambda: site.sql("SELECT 1 FROM outbox WHERE finished_at IS NOT NULL"))
    assert listener.levels == ["Warning"]
    assert site.sql("SELECT count(*) FROM outbox") == [(1,)]
