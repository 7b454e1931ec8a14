"""Sends every form twice, and then once more from a stale tab. A new POST route fails here until it is reached."""

from functools import partial

import pytest
import time_machine

from app.core.rules.roles import Role
from app.simulator.clock import HOUR, MINUTE
from app.simulator.script import Fate, Script
from app.simulator.webhook import Coverage
from app.users import management
from tests.support.everything import every_table
from tests.support.forms import crawl, forms_on, route_of, send
from tests.support.identity_provider import identity_provider
from tests.support.marks import on
from tests.support.site import PASSWORD, now

# They begin or end a login, which the walk needs, and have tests of their own.
NOT_WALKED = {"login.submit", "login.log_out", "setup.welcome", "account.join"}
# They ask another service, so a second click rightly asks again. They still must not change a setting.
REPEATABLE = {"forwarding.test", "channels.test", "api_access.test", "single_sign_on.test", "reconciliation.fetch"}
# In this order and after all others, because each takes away what another form needs.
LAST = ("acknowledge", "drop_type", "close", "dismiss", "add_secret", "remove", "switch_off", "change_password", "lock")
# Trying a key or a channel is recorded in these.
BOOKKEEPING = {"api_calls", "leases", "logins", "login_attempts", "outbox"}


@pytest.fixture
def typed(troubled, listen, monkeypatch):
    """What is typed into each form, by endpoint. Every address is one of the test's own servers."""
    listener = listen()
    with identity_provider(monkeypatch) as issuer:
        yield {
            "webhooks.add": {"name": "another"},
            "webhooks.add_secret": {"secret": "rolled"},
            "webhooks.set_guards": {"max_age_minutes": "3000"},
            "tokens.add": {"name": "reports"},
            "time_zone.save": {"zone": "Europe/Paris"},
            "retention.preview": {"signwatch_keep_bodies_days": "30"},
            "erasure.preview": {"email": "signer1@example.com"},
            "alerts.close": {"reason": "Known"},
            "forwarding.save": {"url": listener.url, "timeout_seconds": "20"},
            "/forwarding/new": {"name": "second app"},
            "forwarding.count_replay": {"since": "2000-01-01T00:00"},
            "channels.add": {"service": "other", "name": "On call", "url": listener.channel},
            "channels.change": {"minimum": "critical"},
            "channels.set_heartbeat": {"url": listener.url},
            "api_access.save": {"signwatch_api_budget": "150"},
            "reconciliation.fetch": {"document_id": next(iter(troubled.account.documents))},
            "users.invite": {"email": "new@example.com"},
            "users.set_role": {"role": "support"},
            "account.change_password": {"current": PASSWORD, "password": f"another {PASSWORD}"},
            "single_sign_on.save": {
                "signwatch_oidc_issuer": issuer,
                "signwatch_oidc_client_id": "signwatch",
                "signwatch_oidc_client_secret": "a secret",
                "signwatch_oidc_domains": "example.com",
            },
        }


@pytest.fixture
def troubled(watch, listen):
    """A site with something for every button to act on."""
    watched = watch(reconciling=True, users=1, settings={"BOLDSIGN_API_KEY": "", "SIGNWATCH_API_BUDGET": ""})
    site, admin = watched.site, watched.site.admin
    admin.act("/settings/boldsign", boldsign_api_key=watched.boldsign.api.key)
    admin.act("/settings/webhooks", name="sales")
    admin.act("/forwarding/new", name="app", url=listen().url, environments="Live")
    site.call(management.add, "a.colleague@example.com", Role.VIEWER, PASSWORD)
    leaver = site.call(management.add, "leaver@example.com", Role.VIEWER, PASSWORD)
    admin.act(f"/settings/users/{leaver.id}/disable")
    webhook = watched.boldsign.connect(site)
    for coverage in (webhook.coverage, Coverage({"Signed", "Completed"})):
        webhook.coverage = coverage
        watched.boldsign.advance(MINUTE)
        document = watched.account.start_document(Script(fate=Fate.MANUAL))
        watched.wait(10)
        watched.account.act_on(document).sign()
        watched.wait(HOUR, step=30 * MINUTE, jobs=["reconciliation"])
    watched.fail()
    site.sql("INSERT INTO counters VALUES ('restore.paused', 1)")
    return watched


class Walk:
    def __init__(self, site, typed):
        self.site, self.admin, self.typed = site, site.admin, typed
        self.waiting, self.done, self.faults = {}, set(), []

    def run(self):
        for page in crawl(self.site.app, self.admin, "/", "/documents/unknown"):
            self.collect(page)
        while self.waiting:
            key = min(self.waiting, key=self.turn)
            # Drawn again, since earlier forms may have changed what a page shows.
            forms = (one for page in self.waiting.pop(key) for one in forms_on(self.admin, page))
            if form := next((one for one in forms if self.key_of(one) == key), None):
                self.check(form)
                self.collect(form.page)

    def collect(self, page):
        for key in map(self.key_of, forms_on(self.admin, page)):
            if key not in self.done and key[0] not in NOT_WALKED:
                self.waiting.setdefault(key, []).append(page)

    def key_of(self, form):
        rule, arguments = route_of(self.site.app, form.action)
        return rule.endpoint, rule.rule, arguments.get("action")

    def turn(self, key):
        name = key[0].rpartition(".")[2]
        return LAST.index(name) if name in LAST else -1

    def check(self, drawn, *, is_offer=False):
        self.done.add(key := self.key_of(drawn))
        form = drawn if is_offer else drawn.typed(**self.typed.get(key[0], {}) | self.typed.get(key[1], {}))
        first = send(self.admin, form)
        if first.status >= 400:
            self.faults.append(f"{form.action} was refused; say what to type. {first.text}")
            return
        if key[0] in REPEATABLE:
            self.expect_no_change(form, "a second time", tables={"audit_log", "options"})
        elif (second := self.expect_no_change(form, "a second time")).tone == "good":
            self.faults.append(f"{form.action} claims a change the second time: {second.text}")
        elif first.text and not second.text:
            self.faults.append(f"{form.action} says nothing the second time")
        if drawn != form and drawn.is_complete:
            self.expect_no_change(drawn, "from a stale tab")
        for offer in first.offers:
            self.check(offer, is_offer=True)

    def expect_no_change(self, form, when, tables=None):
        before = every_table(self.site)
        result = send(self.admin, form)
        changed = {name for name, rows in every_table(self.site).items() if rows != before[name]} - BOOKKEEPING
        if changed := changed & (tables or changed):
            self.faults.append(f"{form.action}, sent {when}, changed {sorted(changed)}")
        if result.status >= 500:
            self.faults.append(f"{form.action}, sent {when}, failed: {result.text}")
        return result


@on("sqlite")
def test_a_form_that_is_sent_again_does_no_harm_and_claims_no_change(troubled, typed):
    walk, views = Walk(troubled.site, typed), troubled.site.app.view_functions
    walk.run()
    routes = {
        (rule.endpoint, rule.rule)
        for rule in troubled.site.app.url_map.iter_rules()
        if "POST" in rule.methods
        and rule.endpoint not in NOT_WALKED
        and not hasattr(views[rule.endpoint], "token_role")
    }
    unreached = [f"No page offers {rule}" for _, rule in routes - {key[:2] for key in walk.done}]
    assert not (faults := walk.faults + unreached), "\n".join(faults)


@on("sqlite")
def test_an_api_call_that_is_repeated_changes_nothing_more(site):
    destination = {"name": "app", "url": "https://app.example.com/hook"}
    calls = {
        "api.add_destination": ("POST", "destinations", destination, [201, 400]),
        "api.change_destination": (
            "PUT",
            "destinations/1",
            destination | {"retry_days": 3, "paused": True},
            [200, 200],
        ),
        "api.replay": ("POST", "destinations/1/replay", {"confirm": True}, [200, 200]),
        "api.remove_destination": ("DELETE", "destinations/1", None, [204, 404]),
    }
    rules = site.app.url_map.iter_rules()
    writing = {rule.endpoint for rule in rules if rule.endpoint.startswith("api.") and "GET" not in rule.methods}
    assert writing == calls.keys()
    with time_machine.travel(now(), tick=False):
        for method, path, body, statuses in calls.values():
            call = partial(site.client.open, f"/api/v1/{path}", method=method, json=body, headers=site.bearer())
            first, before = call(), every_table(site)
            assert ([first.status_code, call().status_code], every_table(site)) == (statuses, before), path
