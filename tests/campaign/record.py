"""What really happened in a scenario, and what the channel received. The promises are judged from this alone."""

import re
from dataclasses import dataclass, field
from datetime import UTC, datetime

from app.simulator.model import Event
from app.simulator.webhook import Webhook

NEVER = 10**12


@dataclass(frozen=True)
class Attempt:
    at: float
    event: Event
    # None for a success. Otherwise the title under which signwatch should report it.
    cause: str | None
    arrived: bool
    # It carried something that counts as proof that BoldSign sent it.
    confirmed: bool


@dataclass(frozen=True)
class Junk:
    at: float
    kind: str


@dataclass
class HookRecord:
    name: str
    environment: str
    simulated: Webhook
    attempts: list[Attempt] = field(default_factory=list)
    # Events that BoldSign never attempted, which it does not count as failures.
    unsent: list[Event] = field(default_factory=list)
    junk: list[Junk] = field(default_factory=list)
    # Each (disabled, enabled again).
    disables: list[list[int]] = field(default_factory=list)
    deleted_at: int = NEVER

    def successes(self, after=0, until=NEVER):
        return [one for one in self.attempts if not one.cause and after < one.at <= until]

    def failures(self, after=0, until=NEVER):
        return [one for one in self.attempts if one.cause and after < one.at <= until]

    def last_success(self, until):
        return max((one.at for one in self.successes(until=until)), default=0)


@dataclass(frozen=True)
class Message:
    at: float
    title: str
    body: str

    @property
    def level(self):
        return self.title.partition(":")[0]

    @property
    def is_alert(self):
        return self.level in ("Warning", "Critical")

    @property
    def incident(self):
        found = re.search(r"/alerts/(\d+)", self.body)
        return found[1] if found else "storage"

    def names(self, hook):
        return self.title.endswith(f"“{hook.name}”" + " (Test)" * (hook.environment == "Test"))

    def time_after(self, words):
        found = re.search(rf"{words} (\w+ \d+ \w+ \d+, \d+:\d+) UTC", self.body)
        return found and datetime.strptime(found[1], "%a %d %b %Y, %H:%M").replace(tzinfo=UTC).timestamp()


@dataclass
class Record:
    hooks: list[HookRecord] = field(default_factory=list)
    messages: list[Message] = field(default_factory=list)
    # (start, end) of each time that a kind of fault was in force.
    spans: dict[str, list[list[int]]] = field(default_factory=dict)
    # (time, what the admin did).
    actions: list[tuple[int, str]] = field(default_factory=list)
    story: list[tuple[float, str]] = field(default_factory=list)
    blind_spots: str = ""
    ended_at: int = 0

    def during(self, kinds, start, end):
        return any(began <= end and ended >= start for kind in kinds for began, ended in self.spans.get(kind, ()))

    def could_tell(self, start, end):
        """A channel that is back is tried again within five minutes."""
        is_stopped = self.during(["signwatch down", "database refuses"], start, end)
        return end <= self.ended_at and not is_stopped and not self.during(["channel down"], start - 330, end)

    def acted(self, start, end, *what):
        return any(start <= at <= end and (not what or action in what) for at, action in self.actions)

    def standing(self, at):
        """The alerts received by then, of incidents whose end had not been."""
        alerts = []
        for message in (one for one in self.messages if one.at <= at):
            alerts = [*alerts, message] if message.is_alert else [o for o in alerts if o.incident != message.incident]
        return alerts
