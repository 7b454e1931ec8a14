"""What the pages and incidents say while secrets are rolled, saved and retired."""

from app.simulator.clock import MINUTE
from tests.support.bodies import SECRET, event
from tests.support.marks import on
from tests.support.server import run_command
from tests.support.site import text_of

SECRETS = "/settings/webhooks/1/secrets"


def test_a_roll_clears_when_the_new_secret_is_retired_by_mistake_and_pasted_back(watched):
    def deliver():
        watched.boldsign.advance(MINUTE)
        watched.site.deliver(event(), secret="new", old_secret=SECRET)
        watched.wait(15)

    watched.succeed()
    watched.site.admin.act(SECRETS, secret="new")
    deliver()
    watched.site.admin.act(f"{SECRETS}/1/retire")
    deliver()
    assert watched.incidents() == [("secret_rolled", "open")]
    watched.site.admin.act(SECRETS, secret="new")
    deliver()
    assert watched.listener.levels == ["Warning", "Resolved"]


@on("sqlite")
def test_two_webhooks_rolled_on_one_url_each_need_their_new_secret(watched):
    def deliver(secret, old_secret=None):
        watched.site.deliver(event(), secret=secret, old_secret=old_secret)
        watched.wait(MINUTE)

    watched.site.admin.act(SECRETS, secret="b")
    for secrets in ([SECRET], ["b"], ["new a", SECRET], ["new b", "b"], ["new a", SECRET], ["new b", "b"]):
        deliver(*secrets)
    watched.site.admin.act(SECRETS, secret="new b")
    deliver("new b", "b")
    assert watched.listener.levels == ["Warning"]
    watched.site.admin.act(SECRETS, secret="new a")
    deliver("new a", SECRET)
    assert watched.listener.levels == ["Warning", "Resolved"]


def test_the_only_secret_is_retired_after_a_warning_and_leaves_a_blind_spot(open_site):
    site = open_site(BOLDSIGN_WEBHOOK_SECRET="")
    admin = site.admin
    admin.act(SECRETS, secret=SECRET)
    site.deliver(event())
    assert "its only secret" in admin.get("/settings/webhooks/1").text
    assert "its only secret" in admin.submit(f"{SECRETS}/1/retire").text
    site.deliver(event())
    assert "Every delivery is rejected" in admin.act(f"{SECRETS}/1/retire", even_if_last="1")
    assert "“default” has no secret" in admin.texts("/alerts", ".spots li")[0]
    assert site.items("webhooks")[0]["state"] == "unknown"
    for path in ("/", "/alerts", "/settings"):
        assert ("No secret" in admin.text(path), "Receiving" in admin.text(path)) == (True, False)


@on("sqlite")
def test_saving_a_secret_that_verifies_nothing_says_so(site, environment):
    for _ in range(3):
        site.post(event(), "rolled")
    reply = site.admin.submit(SECRETS, secret="wrong")
    [notice] = text_of(site.admin.get(reply.location).text, "main > .notice.warning")
    assert "verifies 0 of 3" in notice
    result = run_command(environment, "webhook", "set-secret", "default", "--secret-stdin", stdin="wrong too")
    assert "verifies 0 of 3" in result.stderr
