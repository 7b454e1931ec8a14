import pytest

from app.core import saved_settings
from app.reconciliation import api_settings, budget
from app.reconciliation.clients.documents_api import REGIONS
from app.simulator import transport
from app.simulator.account import Account
from app.simulator.api.server import DocumentsApi
from app.simulator.clock import HOUR
from tests.support.boldsign import reconcile
from tests.support.marks import on
from tests.support.site import text_of

SETTINGS = "/settings/boldsign"
TEST = f"{SETTINGS}/test"
pytestmark = on("sqlite")


@pytest.fixture
def in_canada(simulate, monkeypatch):
    """Starts an account that only the Canadian region knows."""
    with transport.serve(DocumentsApi(Account(), key="another account's")) as elsewhere:

        def start(**options):
            boldsign = simulate(hourly_limit=None, **options)
            for region in REGIONS:
                monkeypatch.setitem(REGIONS, region, elsewhere)
            monkeypatch.setitem(REGIONS, "ca", boldsign.settings["BOLDSIGN_API_URL"])
            return boldsign

        yield start


def send(site, path, key="simulated-api-key", environment="live", region="ca", **more):
    """The tone and words of the result."""
    fields = {"boldsign_api_key": key, "boldsign_environment": environment, "boldsign_region": region}
    reply = site.admin.submit(path, **fields, **more)
    if reply.status_code != 303:
        return "bad", text_of(reply.text, "main")[0]
    page = site.admin.get(SETTINGS).text
    return next(
        (tone, said[0]) for tone in ("good", "warning", "neutral") if (said := text_of(page, f".notice.{tone}"))
    )


def is_ticked(site):
    return any("Add an API key" in step for step in site.admin.texts("/setup", ".step.done"))


def test_what_is_typed_is_tested_and_not_saved(in_canada, site):
    in_canada()
    assert send(site, TEST) == (
        "good",
        "The key works. BoldSign lists 0 documents for it. No verified event confirms yet that it is a Live key. "
        "Nothing is saved yet.",
    )
    assert not site.call(api_settings.is_configured)
    assert send(site, SETTINGS)[1].startswith("Saved. The key works.")
    assert "No BoldSign region accepts" in send(site, TEST, key="mistyped")[1]
    assert send(site, TEST, key="")[1].endswith("a Live key.")


@pytest.mark.parametrize(
    ("mistake", "words"),
    [({"key": "mistyped"}, "No BoldSign region accepts"), ({"region": "eu"}, "belongs to the CA region")],
)
def test_a_refused_key_never_replaces_one_that_works(in_canada, site, mistake, words):
    in_canada()
    send(site, SETTINGS)
    before = site.call(api_settings.current)
    tone, said = send(site, SETTINGS, **mistake)
    assert (tone, "Not saved." in said, words in said) == ("bad", True, True)
    assert site.call(api_settings.current) == before


def test_a_region_that_fails_is_not_said_to_refuse_the_key(in_canada, site):
    in_canada().api.fail_next(503)
    assert "unless its region is CA" in send(site, TEST, region="us")[1]


def test_an_outage_does_not_stop_a_first_key_which_is_ticked_once_it_works(in_canada, site):
    in_canada().api.fail_next(503)
    tone, said = send(site, SETTINGS)
    assert (tone, said.startswith("Saved, but the key is not known to work."), "503" in said) == ("warning", True, True)
    assert not is_ticked(site)
    reconcile(site)
    assert is_ticked(site)


def test_an_untried_key_replaces_only_one_that_is_known_to_fail(in_canada, site):
    api = in_canada().api
    send(site, SETTINGS)
    assert is_ticked(site)
    api.fail_next(503, times=3)
    for mistake in ({"key": "mistyped"}, {"environment": "test"}):
        assert "Not saved: this could not be tried" in send(site, SETTINGS, **mistake)[1]
    assert send(site, SETTINGS, signwatch_api_budget="100")[1].startswith("Saved")
    assert site.call(api_settings.current).key == api.key
    api.fail_next(401)
    reconcile(site)
    api.fail_next(503)
    assert send(site, SETTINGS, key="another")[1].startswith("Saved, but")
    assert not is_ticked(site)


def test_a_missing_key_is_asked_for_unless_the_page_showed_one(in_canada, site):
    in_canada()
    assert "Paste an API key first" in send(site, TEST, key="")[1]
    send(site, SETTINGS)
    stale = site.call(saved_settings.version, *api_settings.NAMES)
    site.admin.act(f"{SETTINGS}/remove")
    assert "changed after you opened" in send(site, SETTINGS, key="", version=stale)[1]


def test_a_repeated_save_changes_nothing_and_a_stale_one_is_refused(in_canada, site):
    boldsign = in_canada()
    stale = site.call(saved_settings.version, *api_settings.NAMES)
    send(site, SETTINGS)
    assert (send(site, SETTINGS, version=stale)[0], len(boldsign.api.calls)) == ("neutral", 1)
    assert "changed after you opened" in send(site, SETTINGS, environment="test", version=stale)[1]
    assert site.admin.submit(f"{SETTINGS}/remove", version=stale).status_code == 409


def test_the_saved_key_is_not_tested_against_a_new_address(in_canada, site, listen):
    in_canada()
    send(site, SETTINGS)
    other = listen()
    assert "Paste the API key again" in send(site, TEST, key="", boldsign_api_url=other.url)[1]
    assert other.accepted == []


@pytest.mark.parametrize(("real", "wrong"), [("Live", "Test"), ("Test", "Live")])
def test_a_wrong_environment_is_doubted_by_the_limit_and_refused_by_events(in_canada, site, real, wrong):
    boldsign = in_canada(environment=real, users=1)
    tone, said = send(site, TEST, environment=wrong)
    assert (tone, f"looks like a {real} key" in said) == ("warning", True)
    boldsign.connect(site)
    boldsign.account.start_documents(3, over=60)
    boldsign.advance(HOUR)
    site.tick("timelines")
    assert f"Not saved. The key is set as {wrong}" in send(site, SETTINGS, environment=wrong)[1]
    assert f"Verified events agree that it is a {real} key" in send(site, SETTINGS, environment=real)[1]


def test_trials_leave_a_sandbox_keys_budget_to_its_first_run(in_canada, site):
    in_canada(environment="Test")
    for typed in ({"key": "mistyped"}, {"region": "us"}, {}):
        for path in (SETTINGS, TEST):
            send(site, path, environment="test", **typed)
    assert reconcile(site).listed_all
    assert site.call(budget.used) == 3


def test_the_runs_of_a_refused_key_are_not_charged_to_the_right_one(simulate, open_site):
    settings = simulate(environment="Test").settings | {"SIGNWATCH_API_BUDGET": ""}
    wrong = open_site(**settings | {"BOLDSIGN_API_KEY": "mistyped"})
    for _ in range(6):
        assert "refused the API key" in reconcile(wrong).stopped_because
    assert reconcile(open_site(**settings)).listed_all


def test_only_a_new_key_starts_with_a_fresh_budget_and_no_pause(in_canada, site):
    boldsign = in_canada()
    send(site, SETTINGS)
    boldsign.api.fail_next(429, retry_after=HOUR)
    reconcile(site)
    send(site, SETTINGS, signwatch_api_budget="100")
    assert "rate limit" in reconcile(site).stopped_because
    send(site, SETTINGS, key=boldsign.api.key_for(boldsign.account.owner))
    assert site.call(budget.used) == 0
    assert reconcile(site).listed_all
