"""Generated outages, judged by the five promises. Repeat one with: FAULTS=long pytest tests/campaign -k seed-17-"""

from datetime import timedelta

import pytest

from app.receiving import liveness
from app.receiving.rules.rejections import Evidence
from tests.campaign.play import play, stamp, story_of
from tests.campaign.promises import breaches
from tests.campaign.scenarios import scenario_for
from tests.support.listeners import write_certificate
from tests.support.marks import on
from tests.support.scale import scaled


def database_for(seed):
    """Refusing every write is staged on SQLite's lock file."""
    needs_sqlite = any(fault.kind == "database refuses" for fault in scenario_for(seed).faults)
    return "sqlite" if seed % 10 or needs_sqlite else "postgresql"


# Each of these has found a fault, so the quick sample has them too.
PAST_BREACHES = (83, 124, 342, 505, 669)
SEEDS = scaled([*range(19), *PAST_BREACHES], range(1000))


@pytest.fixture
def run(open_site, listen, monkeypatch, tmp_path):
    # These limits are on the real clock, which hardly moves here.
    monkeypatch.setattr(liveness, "_PROBE_EVERY", 0)
    monkeypatch.setattr(liveness, "_SAMPLE_EVERY", 10**9)
    # Every HTTP client would otherwise load the system's certificates, which takes longer than its calls.
    monkeypatch.setenv("SSL_CERT_FILE", str(write_certificate(tmp_path / "certificate.pem", days=1)))

    def run_seed(seed):
        scenario = scenario_for(seed)
        record = play(scenario, open_site, listen)
        return {
            number: f"Seed {seed} breaks promise {number} at {stamp(at)}: {what}\n{story_of(scenario, record, at)}"
            for number, at, what in breaches(scenario, record)
        }

    return run_seed


@pytest.mark.parametrize(
    ("seed", "database"),
    [pytest.param(seed, database_for(seed), id=f"seed-{seed}-{database_for(seed)}") for seed in SEEDS],
)
def test_the_promises_hold(run, seed):
    if found := run(seed):
        pytest.fail("\n".join(found.values()), pytrace=False)


@on("sqlite")
@pytest.mark.parametrize(
    ("promise", "seed", "target", "mistake"),
    [
        (1, 24, "app.alerting.rules.checks.unusually_quiet", lambda *_, **__: None),
        (2, 20, "app.receiving.quarantine.grade", lambda **_: Evidence.NOISE),
        (3, 20, "app.alerting.rules.checks.RESOLVED", None),
        (4, 45, "app.receiving.quarantine.grade", lambda **_: Evidence.CONFIRMED),
        (5, 996, "app.alerting.rules.messages.DISABLE_AFTER", timedelta(days=9)),
    ],
    ids=["silence is ignored", "rejections are noise", "nothing resolves", "junk is believed", "a late deadline"],
)
def test_a_mistaken_rule_breaks_its_promise(run, monkeypatch, promise, seed, target, mistake):
    monkeypatch.setattr(target, mistake)
    assert promise in run(seed)
