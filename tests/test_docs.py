import click

from app.alerting.rules.kinds import IncidentKind
from app.cli.main import cli
from app.config import Settings
from app.receiving.rules.rejections import Cause, FaultCause
from tests.support.marks import on
from tests.support.server import ROOT

REFERENCE = (ROOT / "docs/settings.md").read_text()


def commands(group, prefix):
    for name, command in group.commands.items():
        yield from commands(command, f"{prefix} {name}") if isinstance(command, click.Group) else [f"{prefix} {name}"]


def test_every_setting_is_documented():
    assert [name for name in Settings.model_fields if f"`{name.upper()}`" not in REFERENCE] == []


def test_every_command_is_documented():
    assert [command for command in commands(cli, "signwatch") if f"`{command}" not in REFERENCE] == []


@on("sqlite")
def test_the_runbook_has_a_section_for_every_kind_and_cause(site):
    for code in (*IncidentKind, *Cause, *FaultCause):
        assert site.admin.texts("/alerts/runbook", f"#{code} p"), code
