"""What forms and commands say, and what the audit log and the pages show afterwards."""

import time_machine

from app.receiving import webhooks
from app.users import tokens
from tests.support.bodies import SECRET, event
from tests.support.forms import form_on, send
from tests.support.marks import on
from tests.support.receiver import Receiver
from tests.support.server import run_command
from tests.support.site import now

WEBHOOK = "/settings/webhooks/1"
SECRETS = f"{WEBHOOK}/secrets"
ANOTHER_KEY = {"SIGNWATCH_SECRET_KEY": "another key " * 3, "BOLDSIGN_WEBHOOK_SECRET": ""}


def audited(site):
    return [detail for (detail,) in site.sql("SELECT detail FROM audit_log ORDER BY id")]


def save_secret(site, secret):
    return send(site.admin, form_on(site.admin, WEBHOOK, SECRETS).typed(secret=secret))


def logged_in_again(site):
    admin = site.visitor()
    admin.log_in("admin@example.com")
    return admin


def test_a_secret_that_is_already_saved_is_not_saved_or_audited_again(site, environment):
    site.admin.act(SECRETS, secret="rolled")
    before = audited(site)
    again = save_secret(site, ' "rolled"\n')
    assert (again.tone, "already saved" in again.text) == ("neutral", True)
    done = run_command(environment, "webhook", "set-secret", "default", "--secret-stdin", stdin="rolled")
    assert (done.returncode, done.stderr.strip()) == (0, again.text)
    assert audited(site) == before
    assert "already in use, from BOLDSIGN_WEBHOOK_SECRET" in save_secret(site, SECRET).text


@on("sqlite")
def test_a_saved_secret_is_green_only_if_it_verifies_all_that_is_held(site):
    untried = save_secret(site, "untried")
    assert (untried.tone, "nothing to try it on" in untried.text) == ("neutral", True)
    for secret in ("one", "one", "two"):
        site.post(event(), secret)
    for secret, tone, words in (
        ("wrong", "warning", "verifies 0 of 3 held deliveries"),
        ("one", "warning", "verifies 2 of 3 held deliveries. Recovered 2"),
        ("two", "good", "verifies 1 of 1 held delivery. Recovered 1"),
    ):
        result = save_secret(site, secret)
        assert (result.tone, words in result.text) == (tone, True), result.text


@on("sqlite")
def test_after_a_roll_the_table_and_the_log_say_which_secret_and_which_guards(open_site):
    site = open_site(BOLDSIGN_WEBHOOK_SECRET="")
    for secret in ("old", "new"):
        site.admin.act(SECRETS, secret=secret)
    site.admin.act(f"{SECRETS}/1/retire")
    site.admin.act(f"{WEBHOOK}/guards", max_age_minutes="3,000", boldsign_addresses_only="on")
    new, old = site.admin.texts(WEBHOOK, "tbody tr")
    assert ("In use" in new, "In use" in old, "Retired" in old) == (True, False, True)
    assert audited(site)[-2:] == [
        f"Retired secret {old.split()[0]} of the webhook “default”",
        "Changed the guards of the webhook “default” from no age limit and any address "
        "to an age limit of 3,000 minutes and BoldSign's addresses only",
    ]
    assert site.admin.submit(f"{SECRETS}/9/retire").status_code == 404


def test_an_address_guard_that_would_refuse_the_latest_event_is_saved_with_a_warning(site):
    site.deliver(event(), address="10.0.0.7")
    assert "came from 10.0.0.7" in site.admin.act(f"{WEBHOOK}/guards", boldsign_addresses_only="on")
    site.deliver(event(), address="35.243.182.124")
    saved = site.admin.act(f"{WEBHOOK}/guards", boldsign_addresses_only="on", max_age_minutes="3000")
    assert saved == "Saved the guards."


@on("sqlite")
def test_the_checklist_counts_a_recovered_event_and_ticks_nothing_for_a_retired_webhook(site):
    admin, path = site.admin, site.call(webhooks.add, "sales").path
    site.post(event(), "theirs", path=path)
    admin.act("/settings/webhooks/2/secrets", secret="theirs")
    assert len(admin.texts("/setup?webhook=2", ".step.done")) == 5
    assert "Waiting" not in admin.text("/setup?webhook=2")
    assert "Waiting for its event" in admin.text("/setup")
    admin.act("/settings/webhooks/2/retire")
    assert admin.texts("/setup?webhook=2", ".step.done") == []
    assert "Its URL answers 404" in admin.text("/setup?webhook=2")


def test_a_stale_tab_cannot_revoke_a_newer_token_of_the_same_name(site, environment):
    site.admin.submit("/settings/tokens", name="ci", role="viewer")
    stale = form_on(site.admin, "/settings/tokens", "/settings/tokens/revoke")
    site.call(tokens.revoke, "ci")
    assert "already revoked" in send(site.admin, stale).text
    assert run_command(environment, "token", "revoke", "ci").returncode == 1
    site.admin.submit("/settings/tokens", name="ci", role="viewer")
    assert "Nothing was revoked" in send(site.admin, stale).text
    assert len(site.call(tokens.list_tokens)) == 1


def test_a_tokens_last_use_is_shown_and_is_written_once_a_minute(site):
    def use(*, after):
        clock.shift(after)
        site.api("events")
        return site.call(lambda: tokens.last_used_at(tokens.list_tokens()[0]))

    site.bearer()
    assert "None recorded" in site.admin.text("/settings/tokens")
    with time_machine.travel(now(), tick=False) as clock:
        first = use(after=0)
        assert first == now()
        assert use(after=59) == first
        assert use(after=1) == now()
    assert "None recorded" not in site.admin.text("/settings/tokens")


def test_a_preview_is_confirmed_once_even_if_the_work_is_done_by_the_second_click(site):
    with Receiver(SECRET) as receiver:
        site.admin.act("/forwarding/new", name="app", url=receiver.start().url, environments="Live")
        site.deliver(event())
        site.tick("forwarding")
        replay = form_on(site.admin, "/forwarding/1", "/forwarding/1/replay/count").typed(since="2000-01-01T00:00")
        erase = form_on(site.admin, "/settings/erasure", "/settings/erasure/preview").typed(email="signer1@example.com")
        for preview, job in ((replay, "forwarding"), (erase, "erasure")):
            [confirm] = send(site.admin, preview).offers
            for status in (200, 409):
                assert send(site.admin, confirm).status == status
                site.tick(job)
        assert site.sql("SELECT count(*) FROM forward_attempts UNION ALL SELECT count(*) FROM erasures") == [(2,), (1,)]


@on("sqlite")
def test_the_api_answers_a_repeat_as_before_and_audits_only_changes(site):
    wanted, path = {"name": "app", "url": "https://app.example.com/hook", "paused": True}, "/api/v1/destinations"
    added = site.client.post(path, json=wanted, headers=site.bearer()).json
    before = audited(site)
    assert site.client.put(f"{path}/1", json=wanted, headers=site.bearer()).json == added
    assert site.client.post(f"{path}/1/replay", json={"confirm": True}, headers=site.bearer()).json["events"] == 0
    assert audited(site) == before
    site.client.put(f"{path}/1", json=wanted | {"secret": "hush", "retry_days": 3}, headers=site.bearer())
    assert audited(site)[len(before) :] == [
        "Changed the secret and retry period of the destination “app”, at https://app.example.com"
    ]


@on("sqlite")
def test_an_incident_that_got_worse_is_not_acknowledged_from_a_stale_tab(watched):
    watched.fail()
    stale = form_on(watched.site.admin, "/alerts/1", "/alerts/1/acknowledge")
    watched.wait(20 * 60)
    assert send(watched.site.admin, stale).status == 409
    assert watched.incidents() == [("delivery_failing", "open")]


def test_a_secret_under_another_key_counts_as_none(site, open_site):
    site.admin.act(SECRETS, secret="saved")
    site.deliver(event(), secret="saved")
    site = open_site(**ANOTHER_KEY)
    admin = logged_in_again(site)
    assert ("No secret" in admin.text("/settings"), "Receiving" in admin.text("/settings")) == (True, False)
    assert "“default” has no secret" in admin.texts("/alerts", ".spots li")[0]
    assert "Unreadable" in admin.texts(WEBHOOK, "tbody tr")[0]


@on("sqlite")
def test_what_a_restore_without_the_key_lost_is_listed_until_it_is_entered_again(site, open_site):
    settings = {"name": "app", "url": "https://app.example.com/hook", "environments": "Live"}
    site.admin.act("/forwarding/new", **settings, secret="hush", headers="X-Key: hush")
    site.admin.act("/settings/time-zone", zone="Europe/Paris")
    site.sql("INSERT INTO counters VALUES ('restore.paused', 1)")
    site = open_site(**ANOTHER_KEY, SIGNWATCH_TIME_ZONE="Asia/Tokyo")
    admin = logged_in_again(site)
    assert "stays off until you enter it again" in admin.act("/settings/resume")
    assert "again: the URL, secret and headers of the destination “app”." in admin.text("/")
    assert site.items("destinations")[0]["state"] == "failing"
    for page in ("/forwarding/1", "/forwarding/1/edit"):
        assert "any secret and headers, were encrypted with another key" in admin.texts(page, "#content")[0]
    edit = form_on(admin, "/forwarding/1/edit", "/forwarding/1/edit")
    assert "another key" in send(admin, edit).text
    assert "Saved app" in send(admin, edit.typed(url=settings["url"])).text
    assert "enter these again" not in admin.text("/")
