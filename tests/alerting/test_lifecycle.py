"""The state machine and its reminders, with no database."""

from datetime import UTC, datetime, timedelta
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.alerting.rules.incidents import Condition, Escalation
from app.alerting.rules.kinds import IncidentKind
from app.alerting.rules.lifecycle import TRANSITIONS, IncidentState, Trigger, next_step
from app.boldsign.retries import DAY, HOUR, MINUTE, is_retry_gap

START = datetime(2026, 3, 2, tzinfo=UTC)
FAILING = Condition(START, START, "wrong_secret", escalation=Escalation.COUNTDOWN)
MISSING = Condition(START, START, missing=7)

EXPECTED = """
              reminder_due  urgent_reminder_due  worsened    fixed                 acknowledged          ended
None          open/alert    open/alert           -           -                     -                     -
open          open/alert    open/alert           open/alert  open/nothing          acknowledged/nothing  resolved/ending
acknowledged  -             acknowledged/alert   open/alert  acknowledged/nothing  -                     resolved/ending
resolved      -             -                    -           -                     -                     -
"""


def test_every_state_and_trigger_leads_where_it_should():
    triggers, *rows = (line.split() for line in EXPECTED.strip().splitlines())
    expected = {(row[0], trigger): cell for row in rows for trigger, cell in zip(triggers, row[1:], strict=True)}
    moves = {
        (str(state), one): TRANSITIONS.get((state, one)) for state, one in product((None, *IncidentState), Trigger)
    }
    assert {key: f"{move[0]}/{move[1].name.lower()}" if move else "-" for key, move in moves.items()} == expected


@pytest.mark.parametrize("kind", IncidentKind)
def test_every_kind_has_all_of_its_words(kind):
    assert all(vars(kind.wording).values())


def reminders(condition, moments):
    reached, sent = None, []
    for after in moments:
        trigger, stage = next_step(reached and condition, condition, reached=reached, told=(), now=START + after)
        if trigger:
            reached = stage.after
            sent.append((after, stage.severity))
    return sent


@pytest.mark.parametrize(
    ("escalation", "critical_at"),
    [
        (Escalation.UNCONFIRMED, []),
        (Escalation.LATE, [6 * DAY, 8 * DAY - 6 * HOUR, 8 * DAY]),
        (
            Escalation.COUNTDOWN,
            [20 * MINUTE, 2 * HOUR, 10 * HOUR, *(20 * HOUR + n * DAY for n in range(7)), 8 * DAY - 6 * HOUR, 8 * DAY],
        ),
    ],
)
def test_each_escalation_has_its_timetable(escalation, critical_at):
    sent = reminders(FAILING._replace(escalation=escalation), [n * 5 * MINUTE for n in range(12 * 24 * 10)])
    assert sent == [(5 * MINUTE, "warning"), *((after, "critical") for after in critical_at)]


@given(st.lists(st.timedeltas(-DAY, 10 * DAY)))
def test_however_the_clock_jumps_no_reminder_repeats(moments):
    sent = [after for after, _ in reminders(FAILING, moments)]
    assert sent == sorted(set(sent))
    assert len(sent) <= 13


@pytest.mark.parametrize(
    ("before", "after", "is_worse"),
    [
        (FAILING, FAILING._replace(latest_at=START + DAY, detail="more"), False),
        (FAILING, FAILING._replace(cause="missing_signature"), True),
        (FAILING, FAILING._replace(cause="told already"), False),
        (FAILING._replace(confirmed=False), FAILING, True),
        (FAILING, FAILING._replace(confirmed=False), False),
        (FAILING._replace(escalation=Escalation.LATE), FAILING, True),
        (FAILING._replace(fixed=True), FAILING, True),
        (MISSING, MISSING._replace(missing=8, latest_at=START + 15 * MINUTE), False),
        (MISSING, MISSING._replace(missing=8, latest_at=START + 3 * HOUR), True),
        (MISSING, MISSING._replace(missing=27, latest_at=START + 15 * MINUTE), True),
    ],
)
def test_worse_news_is_a_new_cause_stronger_evidence_or_a_second_wave(before, after, is_worse):
    step = next_step(before, after, reached=2 * HOUR, told={"told already"}, now=START + 4 * HOUR)
    assert step.trigger is (Trigger.WORSENED if is_worse else None)


@pytest.mark.parametrize(
    ("seconds", "expected"), [(0, False), (2, False), (30, False), (60, True), (75, True), (300, False), (900, True)]
)
def test_two_posts_in_a_row_are_not_boldsigns_rhythm(seconds, expected):
    assert is_retry_gap(timedelta(seconds=seconds)) is expected
