"""Makes up a whole outage from a seed: an account, its set-up, what goes wrong, and what the admin does."""

from dataclasses import dataclass

from app.simulator.account import DEFAULT_START
from app.simulator.clock import DAY, HOUR, MINUTE
from app.simulator.dice import Dice

# These hit one webhook, and the rest hit the whole installation.
WEBHOOK_FAULTS = (
    "roll",
    "roll with overlap",
    "nothing arrives",
    "some never arrive",
    "some are dropped",
    "proxy strips",
    "proxy alters",
    "wrong url",
    "list narrowed",
    "webhook deleted",
)
OTHER_FAULTS = ("holiday", "table refuses", "database refuses", "signwatch down", "channel down")
JUNK = ("one byte", "twice in a row", "every minute", "in rhythm", "known document")
ADMINS = ("does nothing", "acknowledges", "dismisses", "fixes", "fixes wrongly", "fixes wrongly, then rightly")

_RATES = (1 / 14, 0.2, 0.2, 1, 1, 3, 3, 30, 300)
_LENGTHS = (3 * MINUTE, 40 * MINUTE, 5 * HOUR, 30 * HOUR, 4 * DAY, 11 * DAY, 11 * DAY)


@dataclass(frozen=True)
class Hook:
    name: str
    environment: str
    has_header: bool


@dataclass(frozen=True)
class Trouble:
    """A fault, or a stranger's posts. `start` counts from the scenario's."""

    kind: str
    hook: int
    start: int
    length: int
    # Chooses among the forms that this kind takes.
    variant: int


@dataclass(frozen=True)
class Scenario:
    seed: int
    start: int
    per_day: float
    contrary: bool
    # Whether a whole document is delivered before anything goes wrong.
    has_history: bool
    hooks: tuple[Hook, ...]
    key: str | None
    has_public_url: bool
    channel_takes_test: bool
    faults: tuple[Trouble, ...]
    junk: tuple[Trouble, ...]
    restarts: tuple[int, ...]
    admin: str
    reaction: int

    @property
    def length(self):
        return max(one.start + min(one.length, 11 * DAY) for one in (*self.faults, *self.junk)) + HOUR


def scenario_for(seed):
    dice = Dice(f"campaign {seed}")
    per_day = dice.pick(_RATES)
    environments = dice.pick([["Live"]] * 5 + [["Live", "Live"], ["Live", "Test"], ["Test", "Live"], ["Test"]])
    hooks = tuple(
        Hook(name, environment, dice.chance(0.4))
        for name, environment in zip(("default", "second"), environments, strict=False)
    )
    # Long enough for a few documents, so that busy and quiet accounts cost about the same to run.
    calm = dice.between(10 * MINUTE, int(min(6 / per_day, 25) * DAY))

    def trouble(kinds, earliest, latest):
        start, length = max(MINUTE, dice.between(earliest, latest)), dice.pick(_LENGTHS)
        hook = dice.between(0, len(hooks) - 1)
        return Trouble(dice.pick(kinds), hook, start, dice.between(length * 9 // 10, length), dice.between(0, 59))

    every = WEBHOOK_FAULTS + OTHER_FAULTS
    faults = [trouble(every, calm, calm) for _ in range(dice.chance(0.92))]
    faults += [trouble(every, calm, calm + dice.pick((MINUTE, HOUR, DAY, 5 * DAY))) for _ in range(dice.chance(0.45))]
    junk = [trouble(JUNK, calm - DAY, calm + DAY) for _ in range(dice.pick((0, 0, 1, 2) if faults else (1, 2)))]
    return Scenario(
        seed,
        # A rush starts on a working morning, or it would be over before anyone was at work.
        DEFAULT_START + (dice.between(0, 4) * DAY if per_day >= 30 else dice.between(0, 7 * DAY)),
        per_day,
        dice.chance(0.5),
        dice.chance(0.75),
        hooks,
        dice.pick((None, None, "Live", "Live", environments[0])),
        dice.chance(0.3),
        dice.chance(0.7),
        tuple(faults),
        tuple(junk),
        tuple(calm + dice.between(0, dice.pick((HOUR, 9 * DAY))) for _ in range(dice.pick((0, 0, 1, 2)))),
        dice.pick(ADMINS),
        dice.pick((4 * MINUTE, 25 * MINUTE, 3 * HOUR, 2 * DAY, 9 * DAY)),
    )
