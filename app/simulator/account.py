"""A simulated BoldSign account: the same seed and the same calls always give the same events."""

import itertools
from collections.abc import Collection, Iterator, Mapping

from app.simulator.actions import Actions
from app.simulator.clock import DAY, Clock, Story
from app.simulator.dice import AVERAGE_BUSYNESS, Dice, busyness
from app.simulator.housekeeping import PLOTS, housekeeping_story
from app.simulator.life import Life, new_document
from app.simulator.model import Document, Environment, Event, User
from app.simulator.script import OWN_DOMAIN, Fate, Script, Twist, invent_people, invent_script
from app.simulator.stage import Stage
from app.simulator.switches import LIKELY, Switches
from app.simulator.transport import Deliver
from app.simulator.webhook import Coverage, Webhook

DEFAULT_START = 1_772_442_000  # Monday 2 March 2026, 09:00 UTC

_DOCUMENTS_PER_HOUSEKEEPING = 30


def _invent_users(dice: Dice, count: int) -> list[User]:
    """Teams of two. The first user is the account admin, and each later team starts with a team admin."""
    users: list[User] = []
    for index, person in enumerate(invent_people(dice, OWN_DOMAIN, count)):
        if index % 2:
            users.append(User(dice.id(), person, users[-1].team_id, "member"))
        else:
            users.append(User(dice.id(), person, dice.id(), "team admin" if index else "account admin"))
    return users


class Account:
    def __init__(
        self,
        *,
        seed: int = 0,
        now: int = DEFAULT_START,
        switches: Switches = LIKELY,
        environment: Environment = "Live",
        users: int = 6,
        null_context_share: float = 0.1,
        remember: bool = True,
    ) -> None:
        """Without `remember`, `documents` and `events` stay empty and memory stays flat."""
        self.stage = Stage(Clock(now), Dice(f"{seed}/{environment}"), switches, environment)
        self.lock = self.stage.clock.lock
        self.users = _invent_users(self.stage.dice, users)
        self.owner = self.users[0]
        self.documents: dict[str, Document] = {}
        self.events: list[Event] = []
        self.webhooks: list[Webhook] = []
        self._seed = seed
        self._clock = self.stage.clock
        self._dice = self.stage.dice
        self._null_context_share = null_context_share
        self._remember = remember
        self._started = itertools.count(1)
        self._plots = itertools.cycle(PLOTS)
        self._flow: object = None
        if remember:
            self.stage.listeners.append(self.events.append)

    # Time

    @property
    def now(self) -> int:
        """The simulated time. During a delivery, this is the time of that attempt."""
        with self.lock:
            return self._clock.now

    def advance_to(self, time: int) -> None:
        self._clock.advance_to(time)

    def advance(self, seconds: int = 0) -> None:
        """Events are only ever delivered from here or `advance_to`; 0 delivers those already due."""
        self.advance_to(self.now + seconds)

    # Documents

    def invent_script(self) -> Script:
        return invent_script(self._dice, self.users, null_context_share=self._null_context_share)

    def story_of(self, script: Script) -> Story:
        """The script's story, for a caller that steps it by hand. The first step creates the document."""
        yield from self._prepare(script, self.now)[1]

    def start_document(self, script: Script | None = None) -> Document:
        with self.lock:
            document, story = self._prepare(script or Script(), self.now)
            self._clock.play(story)
            return document

    def act_on(self, document: Document) -> Actions:
        """Hold `lock` while calling the returned actions if another thread is advancing the account."""
        return Actions(self.stage, document)

    def start_documents(self, count: int, *, over: int = 0) -> None:
        """Schedules random documents over the next `over` seconds, with a few templates and sender identities."""
        with self.lock:
            for _ in range(count):
                self._clock.call_at(self._dice.busy_time(self.now, self.now + over), self._start_invented)

    def keep_starting(self, *, per_day: float) -> None:
        """Starts random documents at `per_day`, averaged over a week. Replaces any earlier rate; 0 stops."""
        with self.lock:
            self._flow = flow = object()
            if per_day:
                self._clock.play(self._arrivals(flow, per_day))

    def add_old_documents(self, count: int, *, oldest: int = 730 * DAY, newest: int = 120 * DAY) -> list[Document]:
        """Backdated documents whose past events fire no webhook. At the default ages, none is still in progress."""
        with self.lock:
            return list(self._old_documents(count, self.now - oldest, self.now - newest))

    def _prepare(self, script: Script, time: int) -> tuple[Document, Story]:
        document = new_document(self.stage, script, script.sender or self.owner, time)
        if self._remember:
            self.documents[document.id] = document
        return document, Life(self.stage, document, script).story()

    def _old_documents(self, count: int, start: int, end: int) -> Iterator[Document]:
        while count:
            script = self.invent_script()
            if script.fate is not Fate.SEND_FAILED and Twist.DELETION not in script.twists:
                began = self._dice.busy_time(start, end)
                document, story = self._prepare(script, began)
                self._clock.replay(story, since=began)
                count -= 1
                yield document

    def _arrivals(self, flow: object, per_day: float) -> Story:
        peak_rate = per_day / DAY / AVERAGE_BUSYNESS
        owed = 0.0  # Keeps the fractions of a second, which matter at high rates.
        while True:
            pause, owed = divmod(owed + self._dice.expovariate(peak_rate), 1)
            yield int(pause)
            if self._flow is not flow:
                return
            if self._dice.chance(busyness(self._clock.now)):
                self._start_invented()

    def _start_invented(self) -> None:
        with self.lock:
            self.start_document(self.invent_script())
            if next(self._started) % _DOCUMENTS_PER_HOUSEKEEPING == 0:
                user = self._dice.pick(self.users)
                self._clock.play(housekeeping_story(self.stage, user, next(self._plots)))

    # Webhooks

    def add_webhook(
        self,
        url: str,
        deliver: Deliver,
        *,
        secret: str | None = None,
        headers: Mapping[str, str] | None = None,
        events: Collection[str] | None = None,
        senders: Collection[User] | None = None,
        teams: Collection[str] | None = None,
        client_id: str | None = None,
    ) -> Webhook:
        """None for `events`, `senders` or `teams` means all. A `client_id` makes this an app-level webhook."""
        with self.lock:
            webhook = Webhook(
                self.stage,
                # A separate random generator, so that adding a webhook or a fault does not change the events.
                Dice(f"{self._seed}/{self.stage.environment}/webhook {len(self.webhooks)}"),
                self.owner,
                url=url,
                deliver=deliver,
                secret=secret,
                headers=headers or {},
                coverage=Coverage(events, senders, teams),
                client_id=client_id,
                own_ids=bool(self.webhooks) and not self.stage.switches.same_event_id_across_webhooks,
            )
            self.webhooks.append(webhook)
            self.stage.listeners.append(webhook.offer)
            return webhook
